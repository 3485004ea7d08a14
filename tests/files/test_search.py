"""The process that a worker keeps between searches."""

import psutil

from rota_workers.tools.files import matcher
from tests.coding.support import processes_naming
from tests.files.support import files, team_with_files
from tests.tools.support import await_gone, use

FIND = files("search", "a", pattern="ne+dle")


def matchers(stack):
    workers = {worker.pid for worker in stack.workers}
    found = processes_naming(matcher.__file__)
    return {each.pid for each in found if workers & {parent.pid for parent in each.parents()}}


def test_searches_share_a_process_and_outlive_it(client, model, stack, folder):
    (folder / "a").write_text("hay\nneedle\n")
    team = team_with_files(client, folder)
    assert use(client, model, team, FIND) == ["a:2: needle"]
    kept = matchers(stack)
    assert use(client, model, team, FIND, FIND) == ["a:2: needle"] * 2
    assert kept and kept <= matchers(stack) and len(matchers(stack)) <= len(stack.workers)

    for pid in (kept := matchers(stack)):
        psutil.Process(pid).kill()
    await_gone(kept)
    assert use(client, model, team, FIND) == ["a:2: needle"]


def test_a_search_that_stops_early_leaves_nothing_for_the_next(client, model, folder):
    (folder / "a").write_text("needle\n")
    for name in "bc":
        (folder / name).write_text("hay\n" * 100_000)
    many, wrong = files("search", pattern="hay"), files("search", pattern="(")

    stopped, after, refused, *together = use(
        client, model, team_with_files(client, folder), many, FIND, wrong, [FIND] * 3
    )

    assert stopped.endswith("b:1000: hay\n[Stopped at 1,000 matches. Narrow the search.]")
    assert "not a valid regular expression" in refused
    assert [after, *together] == ["a:1: needle"] * 4
