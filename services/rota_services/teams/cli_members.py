"""Coding CLIs on a team's roster."""

from rota_services.actors import Actor, Right
from rota_services.db.schema.organisation import Cli, Profile, Team
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.phrases import quoted, suggestion
from rota_services.teams import editing, membership
from rota_services.teams.adjusting import member_of
from rota_services.teams.cli_spec import PRESETS
from rota_services.teams.finding import lock_team
from rota_services.teams.roster import Seat

_LONGEST_ID = 1000


def add_cli_member(tx: Tx, actor: Actor, reference: str, cli: Cli, role: str) -> Seat:
    """Adding the same one again changes only its role."""
    roster = lock_team(tx, actor, reference, Right.OPERATE)  # It names what runs on a host.
    roster.require_active()
    agent_id = ":".join(filter(None, ("acp", cli.harness, cli.folder, cli.session)))
    if cli.harness not in PRESETS:
        raise Invalid(f"{quoted(cli.harness)} is not a preset; {suggestion(cli.harness, PRESETS)}")
    if not cli.folder.strip():
        raise Invalid("A coding CLI needs a folder.")
    if max(len(agent_id), len(role)) > _LONGEST_ID:
        raise Invalid(f"Its id and its role may each have {_LONGEST_ID} characters at most.")
    agent = editing.shared_agent(tx, roster.space_id, agent_id, Profile(cli=cli, folder=cli.folder))
    if agent.profile.cli != cli:
        raise Conflict(f"The id {agent_id} already belongs to a different agent.")
    team = tx.get(Team, roster.id)
    editing.put_member(tx, team, agent, role=role)
    return editing.save(tx, team).seats[agent_id]


def remove_cli_member(tx: Tx, actor: Actor, reference: str, agent_id: str) -> None:
    roster = lock_team(tx, actor, reference, Right.MANAGE)
    roster.require_active()
    seat = member_of(roster, agent_id)
    if not seat.profile.cli or seat is roster.lead:
        raise Invalid(f"{seat.name} is not a coding CLI that can be removed.")
    membership.unseat(tx, tx.get(Team, roster.id), roster, seat)
