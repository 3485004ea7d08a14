"""The changes that any edit of a team is made of. The caller holds the team's lock."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from rota_services.db.rows import new_id
from rota_services.db.schema.organisation import Agent, AgentRevision, Member, Profile, Team
from rota_services.db.schema.work import Thread, ThreadKind
from rota_services.db.statements import Query, any_of
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Forbidden, Invalid
from rota_services.events import emit_in
from rota_services.phrases import quoted
from rota_services.teams.roster import Roster, assemble
from rota_services.teams.spec_parts import RESERVED_NAMES

LONGEST_NAME = 120
_MOST_MEMBERS = 200
_agents = Agent.table.c
_AGENTS = Query(
    Agent,
    sa.select(Agent.table).where(
        _agents.space_id == sa.bindparam("space_id"), any_of(_agents.id, "ids")
    ),
)


def new_team(
    tx: Tx, space_id: str, name: str, *, team_id: str | None = None, hidden: bool = False
) -> Team:
    team = Team(
        id=team_id or new_id(),
        hidden=hidden,
        space_id=space_id,
        name=name,
        revision=0,
        lead_id="",
        main_thread_id=new_id(),
        charter={},
        created_at=tx.now,
        updated_at=tx.now,
    )
    main = Thread(
        id=team.main_thread_id,
        space_id=space_id,
        team_id=team.id,
        kind=ThreadKind.MAIN,
        created_at=tx.now,
    )
    tx.add(main)
    return tx.add(team)


def free_name(tx: Tx, space_id: str, name: str, *, own: str = "", numbered: bool = False) -> str:
    """The name, checked. If another active team has it: a refusal, or it with a number."""
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise Invalid(f"A team's name must have 1 to {LONGEST_NAME} characters.")
    candidate, number = name, 1
    while any(
        team.id != own and not team.hidden
        for team in tx.find(Team, space_id=space_id, name=candidate, disbanded_at=None)
    ):
        if not numbered:
            raise Conflict(f"Another team is already named {name!r}.")
        number += 1
        candidate = f"{name[: LONGEST_NAME - 8]} ({number})"
    return candidate


def find_agent(tx: Tx, space_id: str, agent_id: str) -> Agent | None:
    known = tx.tracked(Agent, (space_id, agent_id))
    return known or next(iter(tx.find(Agent, space_id=space_id, id=agent_id)), None)


def load_agents(tx: Tx, space_id: str, agent_ids: Iterable[str]) -> None:
    """In one query, so that `find_agent` needs none for these."""
    if missing := [each for each in agent_ids if not tx.tracked(Agent, (space_id, each))]:
        tx.load(_AGENTS, space_id=space_id, ids=missing)


def shared_agent(tx: Tx, space_id: str, agent_id: str, profile: Profile | None = None) -> Agent:
    """The agent of this id; if there is none, a new one, by default plain."""
    if agent_id.lower() in RESERVED_NAMES or not agent_id.strip():
        raise Invalid(f"{agent_id!r} cannot be an agent's id.")
    found = find_agent(tx, space_id, agent_id)
    return found or put_agent(tx, space_id, agent_id, agent_id, profile or Profile())


def put_agent(
    tx: Tx, space_id: str, agent_id: str, name: str, profile: Profile, made_for: str | None = None
) -> Agent:
    agent = find_agent(tx, space_id, agent_id)
    if agent is None:
        agent = Agent(
            space_id=space_id,
            id=agent_id,
            name=name,
            made_for=made_for,
            profile=profile,
            created_at=tx.now,
        )
        tx.add(agent)
    elif agent.profile == profile:
        return agent
    elif agent.profile.guest:
        raise anothers(agent.name)
    else:
        agent.profile, agent.revision = profile, agent.revision + 1
    revision = AgentRevision(
        space_id=space_id,
        agent_id=agent_id,
        revision=agent.revision,
        profile=profile,
        created_at=tx.now,
    )
    tx.add(revision)
    return agent


def put_member(tx: Tx, team: Team, agent: Agent, *, lent: bool = False, **fields: Any) -> Member:
    """Add the agent to the team or, if it is there, change these fields."""
    if agent.made_for not in (None, team.id) and not lent:
        raise Conflict(f"The agent {agent.id} is private to another team.")
    if agent.profile.guest and not lent:
        raise anothers(agent.name)
    members = tx.find(Member, team_id=team.id)
    member = next((member for member in members if member.agent_id == agent.id), None)
    if member is None:
        if len(members) >= _MOST_MEMBERS:
            raise Invalid(f"A team may have {_MOST_MEMBERS} members at most.")
        member = Member(
            team_id=team.id,
            agent_id=agent.id,
            space_id=team.space_id,
            name=agent.name,
            role="",
            position=max((other.position for other in members), default=-1) + 1,
            joined_at=tx.now,
        )
        tx.add(member)
    for name, value in fields.items():
        setattr(member, name, value)
    return member


def anothers(name: str) -> Forbidden:
    return Forbidden(f"{name} runs on another computer, and only its owner may change it.")


def member_row(tx: Tx, team: Team, agent_id: str) -> Member:
    return next(m for m in tx.find(Member, team_id=team.id) if m.agent_id == agent_id)


def drop_member(tx: Tx, team: Team, agent_id: str) -> None:
    for member in tx.find(Member, team_id=team.id):
        if member.agent_id == agent_id:
            tx.delete(member)
            continue
        member.sync = {other: sync for other, sync in member.sync.items() if other != agent_id}
        if member.delegates_to:
            member.delegates_to = tuple(o for o in member.delegates_to if o != agent_id)


def save(tx: Tx, team: Team) -> Roster:
    """End an edit: every process will read the team afresh."""
    emit_in(
        tx,
        team.main_thread_id,
        "team.changed",
        {"change": "updated" if team.revision else "created"},
    )
    team.revision, team.updated_at = team.revision + 1, tx.now
    members = sorted(tx.find(Member, team_id=team.id), key=lambda member: member.position)
    load_agents(tx, team.space_id, (member.agent_id for member in members))
    agents = [find_agent(tx, team.space_id, member.agent_id) for member in members]
    saved = assemble(tx, team, members, list(filter(None, agents)))
    for member in tx.added(Member):
        if member.team_id == team.id and saved.charter.reserves(member.name):
            raise Invalid(f"The name {quoted(member.name)} is reserved in a team with stages.")
    return saved
