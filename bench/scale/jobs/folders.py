"""Work on a disk: the shell, `verify`, a folder's files and skills."""

from pathlib import Path

from bench import rig
from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import REPLY, SENTENCE, Job, Stage, Uses
from tests.files.support import files
from tests.folders.support import sh
from tests.support.teams import apply


def _team(stage: Stage, folder: Path | None = None) -> str:
    place = {"folder": str(folder)} if folder else {}
    return apply(stage.client, {"name": "lead", "tools": ["shell", "files"], **place}, budget=ROOMY)


def commands(stage: Stage, count: int) -> Uses:
    calls = (sh(f"echo ran | tee {n}.txt") for n in range(count))
    return reads_of(stage, stage.call_tools(_team(stage, stage.new_folder()), calls, "ran"))


def scratch(stage: Stage, count: int) -> Uses:
    """With no folder, one command makes the thread's files, and each of three gets a copy."""
    making = sh(f"for n in {{1..{count}}}; do echo $n. {REPLY} > $n.txt; done; echo ran")
    changing = (sh(f"echo ran | tee -a {n}.txt") for n in (1, 2, 3))
    run = stage.call_tools(_team(stage), (making, *changing), "ran")
    return lambda via: [*reads_of(stage, run)(via), via.rest(f"/api/runs/{run.id}/files")]


def output(stage: Stage, lines: int) -> Uses:
    printing = sh(f"seq -f '%.0f. {SENTENCE}' {lines}")
    team = _team(stage, stage.new_folder())
    return reads_of(stage, stage.call_tools(team, [printing], f"{lines}. Prices"))


def _tree(stage: Stage, count: int) -> None:
    """Ten files to a folder, and ten folders to each above."""
    root = stage.folder_of(f"tree-{count}")
    for n in range(count):
        (folder := root / f"part-{n // 100}/{n // 10}").mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.md").write_text(f"Number {n}.\n{REPLY}")


def large_folder(stage: Stage, count: int) -> Uses:
    """Its guards are found for each command."""
    looks = files("list", glob="**/7.md"), files("search", pattern=r"Number 7\."), sh("ls */0")
    team = _team(stage, stage.folder_of(f"tree-{count}"))
    return reads_of(stage, stage.call_tools(team, looks, "7.md"))


def verify(stage: Stage, count: int) -> Uses:
    """Each task waits for the one before it."""
    folder = stage.new_folder()
    ann = {"name": "ann", "tools": ["shell"], "folder": str(folder)}
    plan = [
        {"key": f"t{n}", "owner": "ann", "brief": "Fix it", "verify": f"touch {n}.checked"}
        | {"after": [f"t{n - 1}"][:n]}
        for n in range(count)
    ]
    stage.script(lead=REPLY, ann=REPLY)
    run = stage.finish(stage.client.start(apply(stage.client, "lead", ann, tasks=plan), "Go on."))
    if (checked := len(list(folder.glob("*.checked")))) != count:
        raise rig.Failed(f"{checked} of {count} tasks were verified")
    return reads_of(stage, run)


def skills(stage: Stage, count: int) -> Uses:
    folder = stage.new_folder()
    for name in (f"skill-{n}" for n in range(count)):
        (skill := folder / "skills" / name).mkdir(parents=True)
        front = f"---\nname: {name}\ndescription: {SENTENCE}\n---\n"
        (skill / "SKILL.md").write_text(front + REPLY * 5)
    reading = "skill", {"name": "skill-0"}
    return reads_of(stage, stage.call_tools(_team(stage, folder), [reading], SENTENCE))


JOBS = {
    "commands": Job("commands in a folder", 5, commands),
    "scratch": Job("files of a thread that commands work on", 100, scratch),
    "output": Job("lines of a command's output", 20_000, output),
    "large_folder": Job("files of a member's folder", 1000, large_folder, _tree),
    "verify": Job("tasks verified", 3, verify),
    "skills": Job("skills of a member", 10, skills),
}
