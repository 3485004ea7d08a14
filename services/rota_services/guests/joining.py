"""A guest's side of joining and leaving. Each asks the host between two transactions."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from rota_services.actors import Actor, digest
from rota_services.addresses import web_url
from rota_services.db.database import Database
from rota_services.db.rows import is_id, new_id
from rota_services.db.schema.guests import JoinedTeam
from rota_services.db.schema.organisation import Team
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, Invalid
from rota_services.guests import admitting, frames, host_api, joined, loans, permits
from rota_services.guests.visits import GUEST_PREFIX
from rota_services.secrets_at_rest import derived, seal, unseal
from rota_services.settings import settings
from rota_services.spaces import find_space

_LONGEST_ERROR = 300


class Wish(Struct, kw_only=True):
    team_id: str
    server_url: str
    invite_token: str
    agent_ids: list[str]

    @property
    def url(self) -> str:
        return base_url(self.server_url)


def base_url(text: str) -> str:
    return str(web_url(text)).partition("?")[0].rstrip("/")


def join(database: Database, actor: Actor, wish: Wish) -> JoinedTeam:
    """It is rehearsed here first, so the host seats nobody whom this computer would refuse."""
    application = database.do(_rehearse, actor, wish)
    try:
        _, answer = host_api.ask(
            "POST", f"{wish.url}/api/guests", body=msgspec.json.encode(application)
        )
    except host_api.HostAway as error:
        raise admitting.JoinFailed(str(error)) from None
    if not answer.success:
        known = (each for each in admitting.REFUSALS if each.code == answer.code)
        raise next(known, admitting.JoinFailed)(" ".join(answer.error.split())[:_LONGEST_ERROR])
    try:
        mirror = msgspec.convert(answer.data, frames.Mirror)
    except msgspec.ValidationError:
        raise admitting.JoinFailed("That server does not answer as a host of Rota's.") from None
    return database.do(_store, actor, wish, mirror)[0]


def leave(database: Database, actor: Actor, team: JoinedTeam) -> None:
    """If the host is away, a worker tells it once it is back."""
    actor.require(permits.LEAVE.right, team.space_id)
    database.do(joined.quit_team, team.id, host_knows=False)
    with suppress(host_api.HostAway):
        say_goodbye(database, team)


def say_goodbye(database: Database, team: JoinedTeam) -> None:
    status, _ = host_api.ask("POST", f"{team.url}/api/teams/{team.team_id}/leave", token_of(team))
    if status == 429:
        raise host_api.HostAway("The team's host is busy.")
    database.do(joined.quit_team, team.id, host_knows=True)


def no_longer_a_guest(team: JoinedTeam) -> Forbidden:
    """For when its host refuses this computer's token."""
    return Forbidden(f"This computer is no longer a guest of {team.name}.")


def token_of(team: JoinedTeam) -> str:
    return unseal(team.token).decode()


def _rehearse(tx: Tx, actor: Actor, wish: Wish) -> admitting.Application:
    team, agents = _store(tx, actor, wish, frames.Mirror(name="", revision=0, agents=[], team={}))
    tx.discard()
    return admitting.Application(
        version=frames.VERSION,
        team_id=wish.team_id,
        invite_token=wish.invite_token,
        token_hash=digest(token_of(team)),
        name=settings().machine,
        agents=[admitting.Brought(agent.id, agent.name) for agent in agents],
    )


def _store(
    tx: Tx, actor: Actor, wish: Wish, mirror: frames.Mirror
) -> tuple[JoinedTeam, list[loans.Loan]]:
    actor.require_operator()  # It lets another computer put this one's tools and keys to work.
    if not wish.agent_ids:
        raise admitting.NoMembers("Bring at least one agent. `rota agents` lists them.")
    if not is_id(wish.team_id):
        raise Invalid("Name the team by its id, which is the `office` in the invite's URL.")
    if tx.peek(Team, wish.team_id):
        raise Conflict("That team is hosted here. Add the agent as a member instead.")
    agents = [loans.find_loan(tx, actor, wanted) for wanted in sorted(set(wish.agent_ids))]
    team = _row(tx, find_space(tx, actor, None).id, wish)
    joined.reflect(team, mirror)
    team.revision = mirror.revision
    for agent in agents:
        loans.bring(tx, team, agent)
    return team, agents


def _row(tx: Tx, space_id: str, wish: Wish) -> JoinedTeam:
    query = matching(JoinedTeam, ("team_id",), ("left_at",))
    for known in tx.lock(JoinedTeam, [row.id for row in tx.read(query, team_id=wish.team_id)]):
        if (known.space_id, known.url) != (space_id, wish.url):
            raise Conflict(f"This computer has already joined {known.name}. Leave it first.")
        return known
    # The same at each try, so that a join which was cut short is finished by the next.
    token = GUEST_PREFIX + derived(f"guest {wish.url} {wish.invite_token}")
    if any(token_of(left) == token for left in tx.find(JoinedTeam, team_id=wish.team_id)):
        raise admitting.CredentialRevoked(admitting.HAS_LEFT)
    team = JoinedTeam(
        id=new_id(),
        space_id=space_id,
        team_id=wish.team_id,
        url=wish.url,
        token=seal(token.encode()),
        agents={},
        joined_at=tx.now,
    )
    return tx.add(team)
