"""What a team's members have used. Each step records its team, so no other team's work counts."""

import functools
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import astuple

from rota_services.actors import Actor
from rota_services.budgets.shared import bounds
from rota_services.db.schema.journal import Session, Step
from rota_services.db.schema.organisation import Period
from rota_services.db.statements import Statement
from rota_services.db.tx import Tx
from rota_services.models.calls import Usage
from rota_services.spaces import find_space
from rota_services.teams.finding import find_team
from rota_services.teams.roster import Roster

_SETTLED_AFTER = timedelta(minutes=10)  # All but a guest's estimates are corrected by then.
_TEAMS_AT_A_TIME = 25
_TOKENS = Usage.__struct_fields__
_COLUMNS = ("calls", "usd", "unpriced_tokens", *_TOKENS)
SUMS = ", ".join(
    f"sum({column})" if column == "usd" else f"CAST(sum({column}) AS bigint)" for column in _COLUMNS
)
# Joined to `steps`, it completes the columns that `SUMS` adds up.
CHARGE = f"""LATERAL (
    SELECT CAST(kind <> 'fee' AS int) AS calls,
        CASE WHEN usd IS NULL THEN coalesce(input_tokens, 0) + coalesce(output_tokens, 0)
            ELSE 0 END AS unpriced_tokens,
        {", ".join(f"coalesce({field}, 0) AS {field}" for field in _TOKENS)}
    FROM json_to_record(usage) AS used({", ".join(f"{field} bigint" for field in _TOKENS)})
) AS charge"""
_STEPS = f"""
    SELECT team_id, created_at, CASE WHEN purpose = 'advice' THEN '' ELSE agent_id END AS agent_id,
        coalesce(model, '') AS model, {", ".join(_COLUMNS)}
    FROM steps, LATERAL (SELECT purpose, agent_id FROM sessions WHERE id = session_id LIMIT 1) AS s,
        {CHARGE}
    WHERE usage IS NOT NULL
"""
SUMMED_THROUGH = """coalesce((
    SELECT max(through) FROM usage_days WHERE team_id = teams.id
    AND day = (SELECT max(day) FROM usage_days WHERE team_id = teams.id)), '-infinity')"""
# Whole days come from their sums, and the time before and after them from the steps.
_BY_AGENT = Statement(f"""
    WITH days AS MATERIALIZED (
        SELECT
            date_trunc('day', CAST(:since AS timestamptz) + interval '24 h -1 us', 'UTC') AS first,
            least(date_trunc('day', CAST(:before AS timestamptz), 'UTC'), {SUMMED_THROUGH})
                AS last
        FROM teams WHERE id = :team_id
    ), unsummed AS NOT MATERIALIZED (
        SELECT * FROM ({_STEPS}) AS step WHERE team_id = :team_id AND created_at < :before
    )
    SELECT agent_id, {SUMS} FROM (
        SELECT agent_id, {", ".join(_COLUMNS)} FROM usage_days, days
        WHERE team_id = :team_id AND day >= first AND day < last
        UNION ALL SELECT agent_id, {", ".join(_COLUMNS)} FROM unsummed
        WHERE created_at >= :since AND created_at < (SELECT first FROM days)
        UNION ALL SELECT agent_id, {", ".join(_COLUMNS)} FROM unsummed
        WHERE created_at >= (SELECT greatest(first, last) FROM days) AND created_at < :before
    ) AS parts GROUP BY 1 ORDER BY 1
""")
_BY_DAY = f"""
    WITH chosen AS MATERIALIZED (
        SELECT id, name, {SUMMED_THROUGH} AS through FROM teams
        WHERE space_id = :space_id AND (CAST(:team_id AS uuid) IS NULL OR id = :team_id)
    ), used AS (
        SELECT chosen.name AS team, team_id, day, agent_id, model, {", ".join(_COLUMNS)}
        FROM chosen JOIN usage_days ON team_id = id WHERE day >= :since
        UNION ALL SELECT chosen.name, step.* FROM chosen, LATERAL (
            SELECT team_id, date_trunc('day', created_at, 'UTC'), agent_id, model, {SUMS}
            FROM ({_STEPS}) AS step WHERE team_id = chosen.id
            AND created_at >= greatest(through, :since) GROUP BY 1, 2, 3, 4
        ) AS step
    ), named AS (
        SELECT used.*, coalesce(members.name, CASE agent_id
            WHEN '' THEN '(advisors)' ELSE '(former members)' END) AS member
        FROM used LEFT JOIN members USING (team_id, agent_id)
    )
    SELECT CAST(day AT TIME ZONE 'UTC' AS date), ARRAY[KEYS], {SUMS}
    FROM named GROUP BY 1, 2 ORDER BY 1, 2
"""
_SPENT_SINCE = Statement(f"""
    WITH chosen AS MATERIALIZED (
        SELECT id, {SUMMED_THROUGH} AS through FROM teams
        WHERE space_id = :space_id AND :owner_id IN (id, space_id))
    SELECT coalesce(sum(usd), 0), coalesce(sum(input_tokens + output_tokens), 0)
    FROM chosen, LATERAL (
        SELECT usd, input_tokens, output_tokens FROM usage_days
        WHERE team_id = chosen.id AND day >= :since
        UNION ALL SELECT usd, input_tokens, output_tokens FROM ({_STEPS}) AS step
        WHERE team_id = chosen.id AND created_at >= greatest(through, :since)) AS used
""")
_ALONE = Statement("SELECT pg_try_advisory_xact_lock(hashtext('rota usage days'))")
_IN_TURN = Statement("SELECT pg_advisory_xact_lock(hashtext('rota usage days'))")
_AMEND = Statement(f"""
    UPDATE usage_days SET calls = calls + :calls, usd = coalesce(usd + :usd, usd, :usd),
        {", ".join(f"{column} = {column} + :{column}" for column in ("unpriced_tokens", *_TOKENS))}
    WHERE team_id = :team_id AND agent_id = :agent_id AND model = :model AND day = :day
    AND :at < (SELECT {SUMMED_THROUGH} FROM teams WHERE id = :team_id)
    RETURNING 1
""")
_ADDED = ", ".join(
    f"{column} = coalesce(old.{column} + excluded.{column}, old.{column}, excluded.{column})"
    for column in _COLUMNS
)
_ADD_TO_DAYS = Statement(f"""
    WITH summed AS MATERIALIZED (SELECT id, space_id, {SUMMED_THROUGH} AS through FROM teams),
    behind AS MATERIALIZED (
        SELECT summed.* FROM summed, LATERAL (
            SELECT FROM steps WHERE usage IS NOT NULL AND team_id = summed.id
            AND created_at >= through AND created_at < :settled ORDER BY created_at LIMIT 1
        ) AS oldest ORDER BY through LIMIT {_TEAMS_AT_A_TIME}
    )
    INSERT INTO usage_days AS old
        (team_id, space_id, through, day, agent_id, model, {", ".join(_COLUMNS)})
    SELECT id, space_id, :settled, sums.* FROM behind, LATERAL (
        SELECT date_trunc('day', created_at, 'UTC'), agent_id, model, {SUMS}
        FROM ({_STEPS}) AS step
        WHERE team_id = behind.id AND created_at >= through AND created_at < :settled
        GROUP BY 1, 2, 3
    ) AS sums
    ON CONFLICT (team_id, day, agent_id, model) DO UPDATE SET through = excluded.through, {_ADDED}
    RETURNING CAST(team_id AS text)
""")


class Grouping(StrEnum):
    TEAM = "team"
    MEMBER = "member"
    MODEL = "model"


class Used(Struct):
    calls: int
    usd: Decimal | None  # Of the calls that have a price.
    unpriced_tokens: int
    usage: Usage

    @classmethod
    def of_sums(cls, calls: int, usd: Decimal | None, unpriced: int, *tokens: int) -> Self:
        return cls(calls, usd, unpriced, Usage(*tokens))


class TeamUsage(Struct):
    team: Roster
    by_agent: dict[str, Used]  # Former members too.
    advisors: Used | None

    @property
    def total(self) -> Used:
        """With the advisors."""
        return total_of([*self.by_agent.values(), *([self.advisors] if self.advisors else [])])


def total_of(parts: list[Used]) -> Used:
    prices = [part.usd for part in parts if part.usd is not None]
    return Used(
        sum(part.calls for part in parts),
        sum(prices, Decimal(0)) if prices or not parts else None,
        sum(part.unpriced_tokens for part in parts),
        Usage(*map(sum, zip(*(astuple(part.usage) for part in parts), strict=True))),
    )


def team_usage(
    tx: Tx, actor: Actor, reference: str, since: datetime | None, before: datetime | None
) -> TeamUsage:
    team = find_team(tx, actor, reference)
    rows = tx.execute(
        _BY_AGENT,
        team_id=team.id,
        since=since or datetime.min.replace(tzinfo=UTC),
        before=before or datetime.max.replace(tzinfo=UTC),
    )
    used = {agent_id: Used.of_sums(*sums) for agent_id, *sums in rows}
    advisors = used.pop("", None)
    return TeamUsage(team, used, advisors)


class Spent(Struct):
    day: date  # In UTC.
    names: list[str]
    used: Used


def spend_by_day(
    tx: Tx, actor: Actor, team: str | None, days: int, by: tuple[Grouping, ...]
) -> list[Spent]:
    """Of one team or the actor's whole space, today included, with a name for each of `by`."""
    found = find_team(tx, actor, team) if team else None
    space_id = found.space_id if found else find_space(tx, actor, None).id
    since = bounds(Period.DAY, tx.now)[0] - timedelta(days=days - 1)
    rows = tx.execute(_by_day(by), space_id=space_id, team_id=found and found.id, since=since)
    return [Spent(day, names, Used.of_sums(*sums)) for day, names, *sums in rows]


@functools.cache
def _by_day(by: tuple[Grouping, ...]) -> Statement:
    return Statement(_BY_DAY.replace("KEYS", ", ".join(by)))


def spent_since(tx: Tx, space_id: str, owner_id: str, day: datetime) -> tuple[Decimal, int]:
    """A team's or a space's dollars and tokens, also those of runs that have been deleted."""
    ((usd, tokens),) = tx.execute(_SPENT_SINCE, since=day, space_id=space_id, owner_id=owner_id)
    return Decimal(usd), int(tokens)


def sum_settled_steps(tx: Tx) -> bool:
    """Of the teams that are furthest behind. Gives whether others may be waiting."""
    tx.link.begin()  # The lock must last until the sums are committed.
    ((alone,),) = tx.execute(_ALONE)
    added = tx.execute(_ADD_TO_DAYS, settled=tx.now - _SETTLED_AFTER) if alone else []
    return len(set(added)) == _TEAMS_AT_A_TIME


def amend_sums(tx: Tx, step: Step, sign: int) -> None:
    """Add a step's charge to its day's sum, or take it off, if the step has been summed."""
    assert step.usage
    if step.created_at > tx.now - _SETTLED_AFTER / 2:  # So no sum that is under way has it either.
        return
    session = tx.get(Session, step.session_id)
    tx.link.begin()
    tx.execute(_IN_TURN)
    tx.execute(
        _AMEND,
        team_id=step.team_id,
        agent_id="" if session.advises else session.agent_id,
        model=step.model,
        day=bounds(Period.DAY, step.created_at)[0],
        at=step.created_at,
        calls=sign,
        usd=None if step.usd is None else sign * step.usd,
        unpriced_tokens=sign * step.usage.tokens if step.usd is None else 0,
        **{field: sign * getattr(step.usage, field) for field in _TOKENS},
    )
