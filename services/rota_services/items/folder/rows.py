"""What a line of the board, the channel or the runs means."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct, field, to_builtins

from rota_services.ceilings import MOST_DOLLARS
from rota_services.chat import messages
from rota_services.db.schema.items import DispatchStatus, Gate, GateState
from rota_services.db.schema.work import PostKind
from rota_services.errors import Invalid
from rota_services.items import putting, stages, state, views
from rota_services.items.folder.lines import Line, instant
from rota_services.items.verb import Word
from rota_services.phrases import quoted
from rota_services.teams.stage_spec import Staging
from rota_services.text import check_depth
from rota_services.views import iso_time

# Written only where `gate` would imply otherwise, and good only for the `ts` that it names.
PASSED = "passedGates"
_ENDINGS = (DispatchStatus.OK, DispatchStatus.FAILED, DispatchStatus.KILLED, DispatchStatus.BLOCKED)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_KINDS = {kind.value: kind for kind in PostKind}
_Usd = Annotated[float, Meta(ge=0, le=MOST_DOLLARS)]
_Count = Annotated[int, Meta(ge=0, le=10**12)]
_Name = Annotated[str, Meta(max_length=200)]


class _Gate(Struct, rename="camel"):
    name: Word
    state: GateState
    by: str | None = None
    ts: str | None = None
    note: str | None = None
    signed_by: str | None = None
    commit: str | None = None

    def stored(self, plan: Staging) -> Gate:
        name, at, commit = plan.spelled(self.name), instant(self.ts), _commit(self.commit)
        return Gate(name, self.state, self.by, at, self.note, self.signed_by, commit)


class _Budget(Struct, rename="camel", frozen=True):
    usd: _Usd | None = None
    spent_usd: _Usd | None = None
    codex_runs: Annotated[int, Meta(ge=0, le=10**9)] | None = None


class _Passed(Struct):
    ts: str
    names: tuple[Word, ...]


class _Item(Struct):
    id: str
    by: _Name = state.USER
    stage: _Name = ""
    status: views.Status = views.Status.TODO
    owner: _Name | tuple[Word, ...] | None = None
    gate: _Gate | None = None
    decisions: tuple[_Gate, ...] = ()
    budget: _Budget = _Budget()
    builders: dict[str, tuple[Word, ...] | None] = {}
    passed: _Passed | None = field(default=None, name=PASSED)


class Content(Struct):
    stage: str
    status: views.Status
    owner: str | tuple[str, ...] | None
    fields: dict[str, Any]
    gate: Gate | None
    passed: tuple[str, ...]
    usd: Decimal
    spent_usd: Decimal
    codex_runs: int
    builders: dict[str, tuple[str, ...]]


class Snapshot(Struct):
    key: str
    line: int
    at: datetime
    by: str
    content: Content
    decided: tuple[Gate, ...]
    mended: list[str]  # Worth saying only of the line that wins.


class Post(Struct, frozen=True):
    at: datetime
    author: str
    item: str | None
    kind: PostKind
    text: str
    signed_by: str | None


class _Post(Struct, rename="camel"):
    text: Annotated[str, Meta(max_length=messages.LONGEST)]
    author: Annotated[str, Meta(max_length=1000)] = field(default="", name="from")
    item: _Name = ""
    kind: str = PostKind.NOTE
    signed_by: Annotated[str, Meta(max_length=1000)] | None = None


class _Run(Struct):
    member: _Name = ""
    item: _Name = ""
    stage: _Name | None = None
    provider: _Name | None = None
    status: str = DispatchStatus.FAILED
    merged: bool | None = None


class _Figures(Struct, omit_defaults=True):
    ms: _Count | None = None
    usd: _Count | _Usd | None = None
    commits: _Count | None = None


class Ran(Struct):
    facts: _Run
    base: str | None
    started_at: datetime
    ended_at: datetime
    row: dict[str, Any]

    @property
    def identity(self) -> tuple[object, ...]:
        return str(self.row.get("run")), self.facts.member, self.facts.item, self.ended_at


def snapshot(plan: Staging, line: Line) -> Snapshot:
    check_depth(line.row, "A row")
    _lower(line.row, "status")
    _lower(line.row.get("gate"), "state")
    row, mended = line.typed(_Item), []
    if not state.KEY.fullmatch(row.id):
        raise state.bad_key(row.id)
    gate = row.gate.stored(plan) if row.gate else None
    if (stage := plan.spelled(row.stage or plan.all_stages[0])) not in plan.all_stages:
        mended.append(f"the team has no stage {quoted(stage)}; {row.id} stays there until moved")
    if gate and gate.state is GateState.PENDING and row.status is not views.Status.GATE:
        mended.append(f"{row.id} has a pending gate, so its status is gate and not {row.status}")
        row.status = views.Status.GATE
    usd, spent = _dollars(row.budget.usd), _dollars(row.budget.spent_usd)
    if spent > usd:
        mended.append(f"{row.id} has spent more than its budget, which is now what it has spent")
    stated = row.passed if row.passed and instant(row.passed.ts) == line.at else None
    content = Content(
        stage=stage,
        status=row.status,
        owner=None if row.owner == "" else row.owner,
        fields=putting.own_fields({}, {k: v for k, v in line.row.items() if k != PASSED}),
        gate=gate,
        passed=stated.names if stated else implied_passes(plan, gate, stage),
        usd=max(usd, spent),
        spent_usd=spent,
        codex_runs=row.budget.codex_runs or 0,
        builders={provider: names for provider, names in row.builders.items() if names},
    )
    gates = (*(each.stored(plan) for each in row.decisions), gate)
    decided = tuple(each for each in gates if each and each.state is not GateState.PENDING)
    return Snapshot(row.id, line.number, line.at, row.by, content, decided, mended)


def implied_passes(plan: Staging, gate: Gate | None, stage: str) -> tuple[str, ...]:
    """The gates before this one, and itself if approved; but none that the item is back behind."""
    if gate is None or gate.name not in plan.gates:
        return ()
    reached, at = stages.guarded_by(plan, gate.name), stages.position(plan, stage)
    earlier = [name for name in plan.gates if stages.guarded_by(plan, name) < reached]
    names = [*earlier, gate.name] if gate.state is GateState.APPROVED else earlier
    return tuple(sorted(name for name in names if stages.guarded_by(plan, name) <= at))


def post(line: Line) -> Post:
    row = line.typed(_Post)
    if not row.text.strip():
        raise Invalid("its text is blank")
    if (kind := _KINDS.get(row.kind.strip().lower())) is None:
        line.remark(f"there is no kind {quoted(row.kind)}, so it is a note")
    author, kind = row.author or "unknown", kind or PostKind.NOTE
    return Post(line.at, author, row.item or None, kind, row.text, row.signed_by)


def run(line: Line) -> Ran:
    check_depth(line.row, "A row")
    _lower(line.row, "status")
    facts = line.typed(_Run)
    if facts.status not in _ENDINGS:
        raise Invalid(f"its status must be one of {', '.join(_ENDINGS)}")
    row = line.row | {"ts": iso_time(line.at)} | to_builtins(line.typed(_Figures))
    if started_at := instant(row.get("startedAt")):
        row["startedAt"] = iso_time(started_at)
    return Ran(facts, _commit(row.get("base")), started_at or line.at, line.at, row)


def _lower(row: object, key: str) -> None:
    if isinstance(row, dict) and isinstance(word := row.get(key), str):
        row[key] = word.strip().lower()


def _dollars(usd: float | None) -> Decimal:
    return Decimal(f"{abs(usd or 0):.4f}")


def _commit(value: object) -> str | None:
    """It will be an argument to git."""
    return value if isinstance(value, str) and _COMMIT.fullmatch(value) else None
