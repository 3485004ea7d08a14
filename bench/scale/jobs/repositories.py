"""Work in git: seats' worktrees, merging and shipping their commits, and subordinates."""

from pathlib import Path

from bench import rig
from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import Say, UseTools, eventually
from tests.folders.support import git, repository, sh
from tests.seats.support import Team, commit, seat
from tests.support.teams import apply, first_then


def _checkout(stage: Stage, files: int) -> Path:
    (site := stage.new_folder() / "site").mkdir()
    for n in range(files):
        (folder := site / f"part-{n // 20}").mkdir(exist_ok=True)
        (folder / f"{n}.md").write_text(f"{n}. {REPLY}")
    return repository(site)


def _shipped(stage: Stage, files: int, commands: list[str]) -> Uses:
    """A seat runs each command. The item is then approved, and pushed to its remote."""
    remote = stage.new_folder() / "site.git"
    git(remote.parent, "clone", "-q", "--bare", str(_checkout(stage, files)), remote.name)
    team = Team(stage.client, stage.model, seat("ann"), repo=str(remote), gates=["ship"])
    team.put(stage="execute", owner="ann")
    for command in commands:
        if not (ended := team.run("ann", command, maxUsd=1)).get("merged"):
            raise rig.Failed(f"a seat was not merged: {ended}")
    waiting = team.put(stage="verify", gate={"name": "ship", "state": "pending"})
    (gate,) = eventually(lambda: [d for d in stage.client.decisions() if d.team_name == team.name])
    team.ask("gate", item="fix", verdict="approve", expect={"ts": waiting["ts"]})
    eventually(lambda: any("Pushed" in post["text"] for post in team.posts("note")))
    return lambda via: [
        via.rest("/api/team/item", {"team": team.name, "item": "fix"}),
        via.client(stage.client.get_decision, gate.id),
        via.command("team", "status", team.name),
        via.page(f"/inbox/{gate.id}"),
    ]


def merges(stage: Stage, count: int) -> Uses:
    return _shipped(stage, 20, [commit(f"{n}.txt") for n in range(count)])


def large_repository(stage: Stage, files: int) -> Uses:
    return _shipped(stage, files, [commit("new.txt")])


def large_change(stage: Stage, files: int) -> Uses:
    """Ten files to a commit."""
    writing = "for file in {1..10}; do seq $n $((n + 50)) > $n-$file.txt; done"
    committing = "git add . && git commit -qm Part"
    return _shipped(stage, 20, [f"for n in {{1..{files // 10}}}; do {writing}; {committing}; done"])


def subordinates(stage: Stage, count: int) -> Uses:
    """Each commits in a worktree of its own, and is retired."""
    site, names = _checkout(stage, 20), [f"m{n}" for n in range(count)]
    lead = {"name": "lead", "tools": ["shell"], "folder": str(site)}
    team = apply(stage.client, lead, new_members_in=str(stage.new_folder()), budget=ROOMY)
    hiring = (("delegate", {"new": {"name": it, "branch": it}, "brief": "Go"}) for it in names)
    retiring = (("delegate", {"retire": name}) for name in names)
    working = first_then(UseTools(sh(commit("new.txt"))), Say(REPLY))
    stage.script(
        lead=[UseTools(*hiring), UseTools(*retiring), REPLY], **dict.fromkeys(names, working)
    )
    run = stage.finish(stage.client.start(team, "Split it up."))
    if len(ahead := git(site, "branch", "--no-merged").split()) != count:
        raise rig.Failed(f"of {count} branches, these have a commit: {ahead}")
    return reads_of(stage, run)


JOBS = {
    "merges": Job("seats merged, then shipped", 1, merges),
    "repository": Job("files of a seat's repository", 300, large_repository),
    "change": Job("files changed and shipped", 30, large_change),
    "subordinates": Job("subordinates with a worktree", 1, subordinates),
}
