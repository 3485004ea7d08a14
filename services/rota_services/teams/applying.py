"""Makes the stored team match a team file."""

import msgspec
from msgspec import Struct

from rota_services.actors import SYSTEM, Actor, Right
from rota_services.budgets import caps
from rota_services.db.rows import new_id
from rota_services.db.schema.organisation import Agent, Profile, Scope, Team
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid, NotFound
from rota_services.notices.saving import match_notify
from rota_services.phrases import quoted, suggestion
from rota_services.policy.rules import rules_of
from rota_services.spaces import find_space
from rota_services.teams import editing, host_access, safeguards
from rota_services.teams.changes import differences, spec_of
from rota_services.teams.finding import list_teams, lock_team, look_up
from rota_services.teams.roster import Roster
from rota_services.teams.spec import Charter, MemberSpec, TeamSpec
from rota_services.teams.templates import available, look_up_template
from rota_services.triggers import daily_budget, saving


class Applied(Struct):
    team: Roster
    action: str
    changes: list[str]
    triggers: list[saving.Saved] = []  # With the secrets that were made for them.


def apply_team(
    tx: Tx,
    actor: Actor,
    spec: TeamSpec,
    *,
    space: str | None = None,
    dry_run: bool = False,
    shows_secrets: bool = False,
    template_name: str | None = None,
    for_run: bool = False,
) -> Applied:
    space_id = find_space(tx, actor, space, Right.MANAGE).id
    check_spec(tx, space_id, spec)
    applied = _apply(tx, actor, space_id, spec, template_name, for_run=for_run)
    if shows_secrets:
        applied.triggers = saving.make_secrets(tx, applied.team)
    if dry_run:
        tx.discard()
        applied.triggers = []
    return applied


def check_spec(tx: Tx, space_id: str, spec: TeamSpec) -> None:
    """Refuse a well-formed team that this server could not make."""
    rules = rules_of(tx, space_id)
    for member in spec.members:
        for model in filter(
            None, (member.model or spec.model, *member.fallbacks, *member.advisors)
        ):
            rules.info(model)
        if member.agent and (keys := _own_profile(member).keys() - {"instructions"}):
            raise Invalid(
                f"{member.name} is the shared agent {member.agent}, which has its own "
                f"{', '.join(sorted(keys))}. Remove that from this file, or remove `agent`."
            )


def check_host_access(actor: Actor, old: TeamSpec | None, spec: TeamSpec) -> None:
    # Each runs on a worker's machine or reaches out from it, with the worker's secrets.
    servers = old.tool_servers if old else {}
    changed = any(server != servers.get(name) for name, server in spec.tool_servers.items())
    if changed or host_access.opens_more(old, spec):
        actor.require_operator(
            "That is needed to open a host to a team, as a `folder`, `shell`, `cli`, `verify`, "
            "`repo`, `machine` or tool server does."
        )


def team_or_template(tx: Tx, actor: Actor, reference: str) -> Roster:
    """A template becomes a team the first time that it is named."""
    if team := look_up(tx, actor, reference):
        return team
    space_id = find_space(tx, actor, None).id
    template = look_up_template(tx, space_id, reference)
    if template is None:
        known = {team.name for team in list_teams(tx, actor)} | available(tx, actor).keys()
        advice = suggestion(reference, sorted(known))
        raise NotFound(f"There is no team or template {quoted(reference)}; {advice}")
    actor.require(Right.RUN, space_id)
    return _apply(tx, actor, space_id, template.team(), template.spec.name).team


def matches(tx: Tx, team: Roster, spec: TeamSpec) -> bool:
    """Whether applying the file would change nothing."""
    old, spec, _ = _comparable(tx, team, spec)
    return not differences(old, spec)


def _comparable(
    tx: Tx, team: Roster | None, spec: TeamSpec
) -> tuple[TeamSpec | None, TeamSpec, bool]:
    """The stored team as a file, the new file as filled in, and whether its daily cap was."""
    host_access.anchor_paths(spec, None)
    old = spec_of(tx, team) if team else None
    if inherits_day := daily_budget.is_left_open(tx, spec, team):
        spec = daily_budget.with_cap(spec, old.budget.per_day if old else None)
    return old, spec, inherits_day


def _apply(
    tx: Tx,
    actor: Actor,
    space_id: str,
    spec: TeamSpec,
    template_name: str | None,
    *,
    for_run: bool = False,
) -> Applied:
    before = look_up(tx, SYSTEM, spec.name, space_id)
    before = lock_team(tx, SYSTEM, before.id, Right.READ) if before else None
    if before and before.temporary:
        raise Conflict(f"{before.name} is a temporary collaboration. Keep it, or use another name.")
    old, spec, inherits_day = _comparable(tx, before, spec)
    changes = differences(old, spec)
    action = "created" if before is None else "updated" if changes else "unchanged"
    if before and not changes:
        return Applied(before, action, changes)
    check_host_access(actor, old, spec)

    team = tx.get(Team, before.id) if before else editing.new_team(tx, space_id, spec.name)
    editing.load_agents(tx, space_id, before.seats if before else ())
    agents = {member.name: _agent_for(tx, actor, team, before, member) for member in spec.members}
    if len({agent.id for agent in agents.values()}) < len(agents):
        raise Invalid("Two members name the same `agent`; an agent has one seat in a team.")
    seats = before.seats.values() if before else ()
    for gone in {s.agent_id for s in seats if s.is_written} - {a.id for a in agents.values()}:
        editing.drop_member(tx, team, gone)
    duties = {seat.agent_id: seat.duty for seat in seats}  # A private agent's is not in the file.
    for position, member in enumerate(spec.members):
        edges = member.delegates_to
        kept = _edges_to_guests(before, agents[member.name].id)
        editing.put_member(
            tx,
            team,
            agents[member.name],
            name=member.name,
            role=member.role,
            duty=member.instructions if member.agent else duties.get(agents[member.name].id, ""),
            position=position,
            delegates_to=None if edges is None else (*(agents[n].id for n in edges), *kept),
            asks=member.asks,
            stages=None if member.stages is None else tuple(member.stages),
            about=member.about,
            added_by=None,
        )
    team.lead_id, team.structured = agents[spec.lead.name].id, spec.structured
    if template_name or (old and old.tasks != spec.tasks):
        team.template_name = template_name
    team.self_priced = _self_priced(before, spec, vouched=actor.is_operator and not template_name)
    team.charter = spec.model_dump(
        mode="json", include=set(Charter.model_fields), exclude_defaults=True
    )
    saved = editing.save(tx, team)
    if inherits_day:
        capped = daily_budget.with_cap(spec, daily_budget.fitted(tx, saved, spec.budget.per_day))
        changes, spec = changes + differences(spec, capped), capped
    if old and for_run:
        safeguards.require_kept(old, spec)
    caps.set_caps(tx, Scope.TEAM, space_id, team.id, spec.budget)
    saving.match_file(tx, actor, saved, old.triggers if old else [])
    match_notify(tx, saved, old.notify if old else [])
    return Applied(saved, action, changes)


def _edges_to_guests(team: Roster | None, agent_id: str) -> list[str]:
    """No file can name a guest's member, so leaving one out does not cut it off."""
    if team is None or (seat := team.seats.get(agent_id)) is None:
        return []
    others = (team.seats.get(key) for key in seat.delegates_to or ())
    return [other.agent_id for other in others if other and other.profile.guest]


def _self_priced(before: Roster | None, spec: TeamSpec, *, vouched: bool) -> tuple[str, ...]:
    """A price stays its author's until it is changed. Any admin may have written a template."""
    prices, doubted = (before.charter.prices, before.self_priced) if before else ({}, ())
    return tuple(
        model
        for model, price in spec.prices.items()
        if (model in doubted if price == prices.get(model) else not vouched)
    )


def _agent_for(
    tx: Tx, actor: Actor, team: Team, before: Roster | None, member: MemberSpec
) -> Agent:
    if member.agent:
        agent = editing.shared_agent(tx, team.space_id, member.agent)
        seated = before and before.seats.get(agent.id)
        if not (seated and seated.is_written):
            host_access.check_return(actor, agent)
        return agent
    seat = before.named(member.name) if before else None
    if seat and seat.profile.guest:
        raise Conflict(f"A guest has brought a member named {seat.name}. Choose another name.")
    agent_id = seat.agent_id if seat and seat.private else new_id()
    profile = msgspec.convert(_own_profile(member), Profile)
    return editing.put_agent(tx, team.space_id, agent_id, member.name, profile, team.id)


def _own_profile(member: MemberSpec) -> dict[str, object]:
    return member.model_dump(include=set(Profile.__struct_fields__), exclude_defaults=True)
