"""What the commands that start a run share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rota import Client, Run
from rota.cli import wording
from rota.cli.connection import connect, is_remote, local_server, note_idle_triggers
from rota.cli.ids import short
from rota.cli.inputs import TeamFile, names_a_file
from rota.cli.interrupts import interrupt_afterwards
from rota.cli.output import note
from rota.records import AppliedTeam, parse


@contextmanager
def connect_for(team: str, *, lacks_goal: bool = False) -> Iterator[tuple[Client, TeamFile | None]]:
    """A server that can run the team, and the team's file if `team` names one."""
    team_file = TeamFile.read(team) if names_a_file(team) else None
    with connect(works=True, need_model=_needs_model(team, team_file, lacks_goal)) as client:
        yield client, team_file


def apply_for_run(client: Client, file: TeamFile, *, dry_run: bool) -> AppliedTeam:
    body = file.for_server() | {"forRun": True, "dryRun": dry_run}
    return parse(client.request("POST", "/api/teams/apply", body), AppliedTeam)


def note_applied(client: Client, team: AppliedTeam) -> None:
    """Once the file has been applied: what that changed, and what will now run by itself."""
    if team.action == "unchanged":
        return
    if team.action == "updated":
        note(f"Updated team {team.name}.")
        for change in team.changes:
            note(f"  {change}")
    for trigger in client.triggers.all(team.name):
        if trigger.name and trigger.enabled:
            when = f", next at {wording.moment(trigger.next_run_at)}" if trigger.next_run_at else ""
            live = f"The trigger {trigger.name} is live: it starts runs by itself{when}."
            note(f"{live} {trigger.error}" if trigger.error else live)
    note_idle_triggers(client, team.name)


def see_through(
    client: Client, start: Callable[[], Run], follow: Callable[[Run], None] | None
) -> tuple[Run, KeyboardInterrupt | None]:
    """Start a run and follow it. Also gives the Ctrl-C or SIGTERM that cancelled it, if any."""
    started: Run | None = None
    try:
        with interrupt_afterwards():
            started = start()
        if follow:
            follow(started)
        return started, None
    except KeyboardInterrupt as interrupt:
        if started is None:
            raise
        _cancel(client, started)
        return started, interrupt


def _needs_model(team: str, team_file: TeamFile | None, lacks_goal: bool) -> bool:
    """Whether a default model must be provided. A server that has one does its own checking."""
    local = local_server()
    if is_remote() or (local and local.has_workers and local.has_model):
        return False
    from rota.cli.preflight import check_and_need_model

    return check_and_need_model(team, team_file, lacks_goal)


def _cancel(client: Client, started: Run) -> None:
    try:
        client.cancel(started.id)
    except BaseException:
        note(f"The run may still be going. Stop it with: rota cancel {short(started.id)}")
        raise
