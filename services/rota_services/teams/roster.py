"""A team as the engine reads it. Each revision is built once per process, and never changes."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec

from rota_services.db.schema.guests import Contactable, Visibility
from rota_services.db.schema.organisation import Agent, Member, Naming, Profile, Team
from rota_services.db.statements import Statement, decoder
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, NotFound
from rota_services.models.prices import Price, Tariff, flat_tariff
from rota_services.policy import rules
from rota_services.policy.rules import Rules
from rota_services.teams.spec import Charter
from rota_services.teams.spec_parts import RESERVED_NAMES

_MOST_CACHED = 2000
# One statement, so that the three agree.
_READ = Statement(f"""
    SELECT
        (SELECT CAST(json_agg(t) AS text) FROM teams t WHERE id = wanted),
        (SELECT CAST(json_agg(m ORDER BY position) AS text) FROM members m WHERE team_id = wanted),
        (SELECT CAST(json_agg(a) AS text) FROM members m, LATERAL (
            SELECT * FROM agents WHERE space_id = m.space_id AND id = m.agent_id LIMIT 1) a
            WHERE team_id = wanted),
        {rules.REVISION.format(space_id="(SELECT space_id FROM teams WHERE id = wanted)")}
    FROM unnest(CAST(:ids AS uuid[])) AS wanted
""")


@dataclass(frozen=True, eq=False)
class Seat:
    """A member together with its agent."""

    agent_id: str
    agent_revision: int
    name: str
    role: str
    duty: str
    profile: Profile
    delegates_to: tuple[str, ...] | None
    sync: dict[str, bool]
    asks: bool
    accepts_checks: bool
    stages: tuple[str, ...] | None
    paused: bool
    about: dict[str, Any]
    private: bool  # Its agent belongs to this team alone.
    added_by: str | None
    joined_at: datetime

    @property
    def is_written(self) -> bool:
        """Whether a team file speaks for it: not if the team took it on, or a guest brought it."""
        return not (self.added_by or self.profile.guest)

    @property
    def only_reads(self) -> bool:
        owner = self.profile.owner
        return owner is not None and owner.scope.visibility is Visibility.READONLY


@dataclass(frozen=True, eq=False)
class Roster:
    id: str
    space_id: str
    name: str
    revision: int
    charter: Charter
    rules: Rules  # Its space's.
    self_priced: tuple[str, ...]
    template_name: str | None
    lead: Seat
    seats: dict[str, Seat]  # By agent id, in order.
    created_at: datetime
    updated_at: datetime
    disbanded_at: datetime | None
    main_thread_id: str
    awaits_name: bool
    hidden: bool
    paused: bool
    structured: bool
    proposed: bool
    conversation_id: str | None
    temporary: bool
    derived: dict[object, Any] = field(default_factory=dict)  # Worked out once per revision.

    @property
    def coordinator(self) -> Seat | None:
        """The seat that leads a collaboration for its conversation, until it has a lead."""
        return (
            self.seats.get(coordinator_id(self.conversation_id)) if self.conversation_id else None
        )

    def require_active(self) -> None:
        if self.disbanded_at:
            raise Conflict(f"The team {self.name} has been disbanded.")

    def named(self, name: str) -> Seat | None:
        """By agent id, or by name in any letter case."""
        wanted = name.strip().removeprefix("@").lower()
        by_name = (seat for seat in self.seats.values() if seat.name.lower() == wanted)
        return self.seats.get(name) or next(by_name, None)

    def is_taken(self, name: str) -> bool:
        """Whether a newcomer must have another name."""
        is_reserved = name.lower() in RESERVED_NAMES or self.charter.reserves(name)
        return is_reserved or bool(self.named(name))

    def delegates_of(self, seat: Seat) -> list[Seat]:
        by_default = () if self.structured and seat is not self.lead else self.seats
        allowed = by_default if seat.delegates_to is None else seat.delegates_to
        hired = (key for key, other in self.seats.items() if other.added_by == seat.agent_id)
        others = dict.fromkeys((*allowed, *hired))
        found = (self.seats[key] for key in others if key != seat.agent_id and key in self.seats)
        return [other for other in found if not other.only_reads and self._in_scope(seat, other)]

    def edges(self) -> list[tuple[Seat, Seat, bool]]:
        """From, to and `sync`. Where a member may reach anyone, only those that were drawn."""
        return [
            (seat, other, seat.sync.get(other.agent_id, True))
            for seat in self.seats.values()
            for other in self.delegates_of(seat)
            if self.structured or seat.delegates_to is not None or other.agent_id in seat.sync
        ]

    def may_address(self, sender: Seat, other: Seat) -> bool:
        """An edge in either direction will do, so that anyone can answer who gives them work."""
        linked = other in self.delegates_of(sender) or sender in self.delegates_of(other)
        return (linked or not self.structured) and self._in_scope(sender, other)

    def _in_scope(self, sender: Seat, other: Seat) -> bool:
        if (owner := sender.profile.owner) is None:
            return True
        is_near = other is self.lead or other.profile.machine == sender.profile.machine
        return not sender.only_reads and (is_near or owner.scope.contactable is Contactable.ALL)

    def models_of(self, seat: Seat, default: str | None) -> tuple[str, ...]:
        """In the order they are tried. Empty if it names none and there is no default."""
        first = seat.profile.model or self.charter.model or default
        return (first, *seat.profile.fallbacks) if first else ()

    def price_of(self, model: str) -> Price | None:
        """From its `prices`. Only the operator overrules a known price."""
        price = self.charter.prices.get(model)
        return None if price and self.guesses_price(model) and self.rules.tariff(model) else price

    def guesses_price(self, model: str) -> bool:
        """Whether someone other than the operator has priced it."""
        return model in self.self_priced

    def tariff(self, model: str, at: datetime | None = None) -> Tariff | None:
        """None: the model has no price."""
        price = self.price_of(model)
        return flat_tariff(price) if price else self.rules.tariff(model, at)


_cache: dict[str, Roster] = {}


def coordinator_id(conversation_id: str) -> str:
    return f"space-conv-{conversation_id}"


def note_revision(tx: Tx, team_id: str, revision: int, rules_revision: str | None) -> None:
    """Called with the current revisions, to save `roster` from reading the team."""
    cached = _cache.get(team_id)
    if (
        cached
        and cached.revision == revision
        and cached.rules is rules.cached(cached.space_id, rules_revision)
    ):
        tx.memo.setdefault((Roster, team_id), cached)


def roster(tx: Tx, team_id: str) -> Roster:
    found: Roster | None = tx.memo.get((Roster, team_id))
    if found := found or next(iter(rosters(tx, [team_id])), None):
        return found
    raise NotFound(f"Team not found: {team_id}")


def rosters(tx: Tx, team_ids: list[str]) -> list[Roster]:
    """Those that still exist, in one query at most."""
    missing = [team_id for team_id in team_ids if (Roster, team_id) not in tx.memo]
    for teams, members, agents, rules_revision in tx.execute(_READ, ids=missing) if missing else ():
        for team in decoder(Team).decode(teams or "[]"):
            parts = decoder(Member).decode(members), decoder(Agent).decode(agents)
            _cache.pop(team.id, None)
            _cache[team.id] = assemble(
                tx, team, *parts, rules.cached(team.space_id, rules_revision)
            )
            if len(_cache) > _MOST_CACHED:
                del _cache[next(iter(_cache))]
    return [tx.memo[Roster, team_id] for team_id in team_ids if (Roster, team_id) in tx.memo]


def assemble(
    tx: Tx, team: Team, members: list[Member], agents: list[Agent], known: Rules | None = None
) -> Roster:
    """Also makes it the roster that the rest of this transaction sees."""
    by_id = {agent.id: agent for agent in agents}
    seats = {
        member.agent_id: Seat(
            agent_id=member.agent_id,
            agent_revision=by_id[member.agent_id].revision,
            name=member.name,
            role=member.role,
            duty=member.duty,
            profile=_profile(member, by_id),
            delegates_to=member.delegates_to,
            sync=member.sync,
            asks=member.asks,
            accepts_checks=member.accepts_checks and not by_id[member.agent_id].profile.cli,
            stages=member.stages,
            paused=member.paused,
            about=member.about,
            private=by_id[member.agent_id].made_for == team.id,
            added_by=member.added_by,
            joined_at=member.joined_at,
        )
        for member in members
    }
    built = tx.memo[Roster, team.id] = Roster(
        id=team.id,
        space_id=team.space_id,
        name=team.name,
        revision=team.revision,
        charter=Charter.model_validate(team.charter),
        rules=known or rules.rules_of(tx, team.space_id),
        self_priced=team.self_priced,
        lead=seats[team.lead_id],
        seats=seats,
        created_at=team.created_at,
        updated_at=team.updated_at,
        disbanded_at=team.disbanded_at,
        main_thread_id=team.main_thread_id,
        awaits_name=team.naming is Naming.ARMED,
        template_name=team.template_name,
        hidden=team.hidden,
        paused=team.paused,
        structured=team.structured,
        proposed=team.proposed,
        conversation_id=team.conversation_id,
        temporary=team.temporary,
    )
    return built


def _profile(member: Member, agents: dict[str, Agent]) -> Profile:
    """A member that another took on has its own place, and that one's rights as they are now."""
    own = agents[member.agent_id].profile
    if not member.added_by:
        return own
    boss = agents[member.added_by].profile if member.added_by in agents else Profile()
    return msgspec.structs.replace(
        boss, instructions="", folder=own.folder, worktree=own.worktree, machine=own.machine
    )
