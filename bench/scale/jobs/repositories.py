"""Work in git: seats' worktrees, merging and shipping their commits, and subordinates."""

from pathlib import Path

from bench import rig
from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.jobs.decisions import answer_each
from bench.scale.jobs.items import through_both_gates
from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import Fail, Say, UseTools, eventually
from tests.folders.support import git, repository, sh
from tests.items.support import Staged
from tests.seats.support import Team, commit, seat
from tests.support.teams import apply, first_then

_ANOTHER_COMMIT = commit("count.txt", "$(git rev-parse HEAD)")


def _checkout(stage: Stage, files: int) -> Path:
    (site := stage.new_folder() / "site").mkdir()
    for n in range(files):
        (folder := site / f"part-{n // 20}").mkdir(exist_ok=True)
        (folder / f"{n}.md").write_text(f"{n}. {REPLY}")
    return repository(site)


def _on_a_remote(stage: Stage, files: int) -> Team:
    remote = stage.new_folder() / "site.git"
    git(remote.parent, "clone", "-q", "--bare", str(_checkout(stage, files)), remote.name)
    team = Team(stage.client, stage.model, seat("ann"), repo=str(remote), gates=["ship"])
    team.put(stage="execute", owner="ann")
    return team


def _shipped(stage: Stage, files: int, commands: list[str]) -> Uses:
    """A seat runs each command. The item is then approved, and pushed to its remote."""
    team = _on_a_remote(stage, files)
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


def held(stage: Stage, commits: int) -> Uses:
    """A seat fails after its commits, so they wait for `rota team merge`."""
    team, command = _on_a_remote(stage, 20), Interfaces(stage.cluster).command
    committing = f"for n in {{1..{commits}}}; do {_ANOTHER_COMMIT}; done"

    def merging() -> Use:
        ended = team.run("ann", committing, then=Fail(400, "No."), maxUsd=1)
        if (ended["commits"], ended["merged"]) != (commits, False):
            raise rig.Failed(f"a seat's commits were not held: {ended}")
        return command("team", "merge", team.name, "fix", "ann")

    if f"merged {commits} held" not in (said := merging().make()):
        raise rig.Failed(f"the merge said: {said}")
    return lambda via: [afresh(merging)]


def own_checkout(stage: Stage, count: int) -> Uses:
    """Each seat that the lead dispatches adds a commit to the item's branch there."""
    site, working = (
        _checkout(stage, 20),
        first_then(UseTools(sh(_ANOTHER_COMMIT)), Say("done: it")),
    )
    stage.script(lead=through_both_gates(count), ann=working)
    budget = {"per_item": {"usd": 1000}, **ROOMY}
    team = Staged(stage.cluster, "lead", seat("ann"), drive=None, budget=budget)
    starting = Interfaces(stage.cluster).command("run", team.id, "Fix", "--dir", site, "--detach")
    run = stage.client.get_run(starting.make().strip())
    answer_each(stage, run, lambda gate: stage.client.answer(gate.id, "approve"))
    if (ahead := git(site, "rev-list", "--count", "--branches=*/trunk", "^HEAD")) != str(count):
        raise rig.Failed(f"{ahead} of {count} commits reached the trunk")
    return reads_of(stage, run)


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
    "held": Job("held commits that are merged", 5, held),
    "own_checkout": Job("seats in a user's own checkout", 1, own_checkout),
    "subordinates": Job("subordinates with a worktree", 1, subordinates),
}
