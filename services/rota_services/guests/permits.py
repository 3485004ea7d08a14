"""All that another computer may do with a team. The host allows these, and a guest asks them."""

from typing import NamedTuple

from msgspec.structs import replace

from rota_services.actors import Actor, Right
from rota_services.db.schema.guests import Visibility
from rota_services.errors import Forbidden


class Permit(NamedTuple):
    right: Right  # What it lends a visitor on the host, and asks of a person on the guest.
    must_have_joined: bool = False  # An invite alone will not do.


READ_TEAM = Permit(Right.READ)
DIRECT_MEMBER = Permit(Right.WORK)
READ_ARTIFACT = Permit(Right.READ, must_have_joined=True)
SEE_PRESENCE = Permit(Right.READ, must_have_joined=True)
EDIT_MEMBER = Permit(Right.MANAGE, must_have_joined=True)
INVITE = Permit(Right.ADMINISTER, must_have_joined=True)
LEAVE = Permit(Right.MANAGE, must_have_joined=True)


def keeps_to_its_team(actor: Actor, team_id: str | None) -> bool:
    """A visitor's rights are in a space, yet hold for one team only. Any other actor passes."""
    return actor.visit is None or actor.visit.team_id == team_id


def let_in(actor: Actor, permit: Permit | None, team_id: str | None = None) -> Actor:
    """A visitor with the right for one request, which must itself go by the visitor's scope.

    One that names no team must also keep to the visitor's. Any other actor stays as it is.
    """
    if (visit := actor.visit) is None:
        return actor
    assert actor.home
    if (
        permit is None
        or (team_id and not keeps_to_its_team(actor, team_id))
        or (permit.must_have_joined and not visit.guest_id)
        or (permit.right is Right.WORK and visit.scope.visibility is Visibility.READONLY)
    ):
        raise Forbidden("Forbidden")
    return replace(actor, rights={actor.home: frozenset({Right.READ, permit.right})})
