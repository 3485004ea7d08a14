"""Teams."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from rota_api.endpoints import Params, do_once, endpoint
from rota_api.guests.mirrors import listed_here
from rota_api.live.streams import wait_for_proposal
from rota_api.presenters.team_views import (
    ListedTeam,
    TeamView,
    current_view,
    listed_view,
    team_view,
)
from rota_api.presenters.trigger_views import NewSecretView, new_secret_views
from rota_api.rest.inputs import MemberInput, TeamFileInput
from rota_api.shapes import Prose, Reference, Tolerant
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.guests.joined import list_joined
from rota_services.teams import (
    adjusting,
    applying,
    finding,
    lifecycle,
    proposals,
    provisioning,
    shortcomings,
)
from rota_services.teams.proposals import ProposedRole
from rota_services.teams.provisioning import MOST_PROPOSED
from rota_services.teams.status import TeamStatus, statuses

Mode = Literal["free", "structured"]
Routing = Literal["user", "lead"]


class ApplyInput(TeamFileInput):
    dry_run: bool = False
    for_run: bool = False
    space_id: Reference | None = None


class NewTeam(Tolerant):
    name: Reference
    owning_space_id: Reference
    goal: Prose = ""
    member_sourcing: Literal["manual", "ai"] = "manual"
    collab_mode: Mode = "free"
    escalation_routing: Routing = "user"
    lead_app_id: Reference | None = None
    members: Annotated[list[MemberInput], Meta(max_length=200)] = []


class CreateInput(Tolerant):
    input: NewTeam
    confirmed_proposal: Annotated[list[ProposedRole], Meta(max_length=MOST_PROPOSED)] = []


class ProposeInput(Tolerant):
    goal: Prose = ""
    owning_space_id: Annotated[str, Meta(max_length=200)] = ""


class ChangeInput(Tolerant):
    name: Reference | UnsetType = UNSET
    goal: Prose | UnsetType = UNSET
    collab_mode: Mode | UnsetType = UNSET
    escalation_routing: Routing | UnsetType = UNSET
    memory: bool | UnsetType = UNSET
    lead_app_id: Reference | UnsetType = UNSET
    output_schema: dict[str, Any] | UnsetType | None = UNSET


class TeamsParams(Params):
    space_id: Reference | None = None


class AppliedView(TeamView, kw_only=True):
    action: str
    changes: list[str]
    new_secrets: list[NewSecretView]


@endpoint("POST /api/teams/apply")
def apply_team(tx: Tx, actor: Actor, body: ApplyInput) -> AppliedView:
    """Create or update a team from a team file's text. `forRun` refuses what a run would."""
    applied = applying.apply_team(
        tx,
        actor,
        body.spec(),
        space=body.space_id,
        dry_run=body.dry_run,
        shows_secrets=True,
        for_run=body.for_run,
    )
    fields = msgspec.structs.asdict(current_view(tx, applied.team))
    fields["warnings"] = [*fields["warnings"], *shortcomings.unset_addresses(applied.team)]
    if body.dry_run and applied.action == "created":
        fields["id"] = None
    secrets = new_secret_views(applied.triggers)
    return AppliedView(
        **fields, action=applied.action, changes=applied.changes, new_secrets=secrets
    )


@endpoint("POST /api/teams")
def create_team(tx: Tx, actor: Actor, body: CreateInput) -> TeamView:
    """Create a team, with a lead that is made for it."""
    given, proposed = body.input, body.input.member_sourcing == "ai"
    if given.members if proposed else body.confirmed_proposal:
        raise Invalid("Give `members` with manual sourcing, or `confirmedProposal` with ai.")
    founding = provisioning.Founding(
        name=given.name,
        goal=given.goal,
        posts=[m.post() for m in given.members] + [r.post() for r in body.confirmed_proposal],
        lead_id=given.lead_app_id,
        proposed=proposed,
        structured=given.collab_mode == "structured",
        escalation=given.escalation_routing,
    )
    team = provisioning.found_team(tx, actor, given.owning_space_id, founding)
    return team_view(team, TeamStatus())


@endpoint("POST /api/teams/propose-members")
def propose_members(actor: Actor, body: ProposeInput) -> list[ProposedRole]:
    """Have a model draft members for a goal. No team is made."""
    if not (body.goal and body.owning_space_id):
        raise Invalid("Missing required fields: goal, owningSpaceId")

    def start(tx: Tx) -> bytes:
        run = proposals.start_proposal(tx, actor, body.owning_space_id, body.goal)
        return msgspec.json.encode(run.id)

    run_id = msgspec.json.decode(do_once(actor, start), type=str)
    return wait_for_proposal(actor, run_id)


@endpoint("GET /api/teams")
def list_teams(tx: Tx, actor: Actor, query: TeamsParams) -> list[ListedTeam]:
    """List teams, oldest first, and then those that this computer has joined."""
    teams = finding.list_teams(tx, actor, query.space_id)
    status = statuses(tx, (team.id for team in teams))
    joined = [listed_here(team) for team in list_joined(tx, actor, query.space_id)]
    return [listed_view(team, status[team.id]) for team in teams] + joined


@endpoint("GET /api/teams/<id>")
def get_team(tx: Tx, actor: Actor, id: str) -> TeamView | None:
    """Read a team, by id or name. Null if there is none."""
    team = finding.look_up(tx, actor, id)
    return current_view(tx, team) if team else None


@endpoint("PATCH /api/teams/<id>")
def change_team(tx: Tx, actor: Actor, id: str, body: ChangeInput) -> TeamView:
    """Change a team's name, goal, mode, escalation routing, memory, lead or output schema."""
    changes = adjusting.TeamChanges(
        name=body.name,
        goal=body.goal,
        structured=UNSET if body.collab_mode is UNSET else body.collab_mode == "structured",
        escalation=body.escalation_routing,
        memory=body.memory,
        lead=body.lead_app_id,
        output_schema=body.output_schema,
    )
    return current_view(tx, adjusting.change_team(tx, actor, id, changes))


@endpoint("POST /api/teams/<id>/disband")
def disband_team(tx: Tx, actor: Actor, id: str) -> TeamView:
    """Stop a team's work for good, and keep its history."""
    return current_view(tx, tx.perform(lifecycle.disband_team, actor, id))


@endpoint("DELETE /api/teams/<id>")
def dissolve_team(tx: Tx, actor: Actor, id: str) -> None:
    """Stop a team's work, and delete it with its history and the agents made for it."""
    lifecycle.dissolve_team(tx, actor, id)
