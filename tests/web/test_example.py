import re
from pathlib import Path

from rota.testing import Say, UseTools, delegate
from tests.cli.processes import Rota
from tests.support.teams import by_member, in_order
from tests.web.site import Answer, article
from tests.web.support import fetch, search

EXAMPLE = Path(__file__).parents[2] / "examples/research-brief/team.yaml"
QUESTION = "Do heat pumps pay off in cold climates?"
LINK, CLAIM = re.compile(r"http://[\w.:/]+"), re.compile(r"Bills fell by \d+%")


def finding(call):
    """Only from what the member has just been shown."""
    return f"{CLAIM.search(call.last)[0]} ({LINK.search(call.last)[0]})"


def test_the_research_example_delivers_a_brief_from_what_it_read(
    stack, model, site, service, tmp_path
):
    site.pages["/study"] = article("A winter's study", "Bills fell by 31% in the homes surveyed.")
    service.pages["/search"] = Answer({"results": [{"url": f"{site.url}/study"}]})

    def open_link(call):
        return UseTools(fetch(LINK.search(call.last)[0]))

    def write(call):
        content = f"# {QUESTION}\n\n{finding(call)}\n"
        return UseTools(("files", {"action": "write", "path": "brief.md", "content": content}))

    model.script = by_member(
        editor=in_order(
            lambda call: delegate("researcher", brief="What do studies find?"),
            lambda call: delegate("checker", brief=finding(call)),
            write,
            lambda call: UseTools(("report", {"summary": "Yes.", "artifacts": ["brief.md"]})),
        ),
        researcher=in_order(
            lambda call: UseTools(search("heat pump study")),
            open_link,
            lambda call: Say(finding(call)),
        ),
        checker=in_order(open_link, lambda call: Say(f"Confirmed: {finding(call)}")),
    )

    done = Rota(tmp_path, stack.env)("run", str(EXAMPLE), QUESTION, "--out", "out")

    assert (done.returncode, done.stdout.strip()) == (0, "Yes."), done.stderr
    brief = (tmp_path / "out/brief.md").read_text()
    assert brief == f"# {QUESTION}\n\nBills fell by 31% ({site.url}/study)\n"
    assert [seen.target for seen in site.seen] == ["/study"] * 2
