"""A team's members and edges."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from rota_api.endpoints import endpoint
from rota_api.presenters.team_views import MemberView, member_view
from rota_api.rest.inputs import MemberInput
from rota_api.shapes import Prose, Reference, Tolerant
from rota_services.actors import Actor
from rota_services.db.tx import Tx
from rota_services.teams import adjusting
from rota_services.teams.membership import Joining


class MemberChanges(Tolerant):
    role: Prose | None = None
    duty: Prose | UnsetType | None = UNSET
    accepts_checks: bool | None = None


class EdgeInput(Tolerant):
    from_app_id: Reference
    to_app_id: Reference
    sync: bool = True


class EdgesInput(Tolerant):
    edges: Annotated[list[EdgeInput], Meta(max_length=40_000)]


@endpoint("POST /api/teams/<id>/members")
def add_member(tx: Tx, actor: Actor, id: str, body: MemberInput) -> MemberView:
    """Seat an app of the team's space."""
    joining = Joining(
        name=body.member_name, any_name=True, role=body.role, duty=body.duty or "", share=body.share
    )
    return member_view(*adjusting.add_member(tx, actor, id, body.app_id, joining))


@endpoint("PATCH /api/teams/<id>/members/<app>")
def change_member(tx: Tx, actor: Actor, id: str, app: str, body: MemberChanges) -> MemberView:
    """Change a member's duty or role in this team, or whether it accepts checks."""
    duty = None if body.duty is UNSET else body.duty or ""
    changed = adjusting.change_member(
        tx, actor, id, app, role=body.role, duty=duty, accepts_checks=body.accepts_checks
    )
    return member_view(*changed, actor)


@endpoint("DELETE /api/teams/<id>/members/<app>")
def remove_member(tx: Tx, actor: Actor, id: str, app: str) -> None:
    """Remove a member. If it is the lead, another is promoted."""
    adjusting.remove_member(tx, actor, id, app)


@endpoint("PUT /api/teams/<id>/edges")
def set_edges(tx: Tx, actor: Actor, id: str, body: EdgesInput) -> None:
    """Replace who may hand work to whom."""
    edges = [adjusting.Edge(edge.from_app_id, edge.to_app_id, edge.sync) for edge in body.edges]
    adjusting.set_edges(tx, actor, id, edges)
