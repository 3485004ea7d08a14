"""Which task or session of the old run a new one repeats."""

from typing import Any

import msgspec

from rota_services.actors import is_signed_by_turn
from rota_services.db.schema.board import Attempt, Task, TaskStatus, Verdict
from rota_services.db.schema.journal import Purpose, Replay, Session, Turn, TurnState
from rota_services.db.schema.work import Fork, Run
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.tasks import past
from rota_services.teams.roster import roster

_TURNS = matching(Turn, ("run_id",), ())
_SESSIONS = matching(Session, ("thread_id", "purpose"), ())
_ATTEMPTS = matching(Attempt, ("task_id",), ())


def serial_for(tx: Tx, run: Run, owner_id: str, fields: dict[str, Any]) -> int | None:
    """That of the old task which asked the same member for the same thing."""
    taken = {task.serial for task in tx.find(Task, thread_id=run.thread_id)}
    asked = (owner_id, fields.get("key"), fields["brief"])
    same = (t.serial for t in old_tasks(tx, run).values() if (t.owner_id, t.key, t.brief) == asked)
    return min((serial for serial in same if serial not in taken), default=None)


def old_tasks(tx: Tx, run: Run) -> dict[int, Task]:
    """By serial."""
    assert run.fork
    if (key := (old_tasks, run.id)) not in tx.memo:
        tx.memo[key] = {task.serial: task for task in past.as_left(tx, run.fork.run_id)}
    tasks: dict[int, Task] = tx.memo[key]
    return tasks


def old_task(tx: Tx, run: Run, task_id: str | None) -> Task | None:
    return old_tasks(tx, run).get(tx.get(Task, task_id).serial) if task_id else None


def was_excused(tx: Tx, run: Run, task: Task) -> bool:
    """Whether a person skipped it in the old run. To fork at one of its steps takes that back."""
    assert run.fork
    old = old_task(tx, run, task.id)
    if not old or old.status is not TaskStatus.SKIPPED or old.error or task.attempts:
        return False
    sessions = _sessions_on(tx, run, old)
    by_member = sessions and sessions[-1].dropped_by_member
    return not by_member and all(each.id != run.fork.session_id for each in sessions)


def pair(tx: Tx, run: Run, session: Session) -> None:
    """For a session that has just been opened in a fork."""
    fork = run.fork
    assert fork
    seat = roster(tx, run.team_id).seats.get(session.agent_id)
    if seat and not session.advises and (changes := changed_members(tx, fork).get(seat.agent_id)):
        session.profile = msgspec.structs.replace(seat.profile, **changes)
    task = old_task(tx, run, session.task_id)
    if task:
        source_id = _on_task(tx, run, session, task)
    else:
        source_id = None if session.task_id else _aside(tx, run, session)
    turns = [turn for turn in old_turns(tx, run) if turn.session_id == source_id]
    if source_id and turns:
        last = max(turns, key=lambda turn: turn.serial)
        lost = bool(task and task.status is TaskStatus.FAILED and task.session_id == source_id)
        session.replay = Replay(source_id, failed=lost or last.state is TurnState.FAILED)


def changed_members(tx: Tx, fork: Fork) -> dict[str, dict[str, Any]]:
    """Fields of a profile, by agent: this fork's, over those of the forks that it comes from."""
    if (key := (changed_members, fork)) not in tx.memo:
        lineage = [fork]
        while (old := tx.peek(Run, lineage[-1].run_id)) and old.fork:
            lineage.append(old.fork)
        tx.memo[key] = {}
        for each in reversed(lineage):
            fields: dict[str, Any] = {"model": each.model, "cli": None} if each.model else {}
            fields |= {} if each.instructions is None else {"instructions": each.instructions}
            tx.memo[key].setdefault(each.agent_id, {}).update(fields)
    changes: dict[str, dict[str, Any]] = tx.memo[key]
    return changes


def carried_verdict(tx: Tx, run: Run, task: Task) -> Verdict | None:
    """What a person said of this very work, if all of it was reused."""
    replay = tx.get(Session, task.session_id).replay if task.session_id else None
    old = old_task(tx, run, task.id) if replay and not replay.parted else None
    judged = tx.read(_ATTEMPTS, task_id=old.id) if old else []
    verdicts = [
        each.verdict
        for each in sorted(judged, key=lambda each: each.number)
        if each.verdict
        and each.result == task.result
        and not is_signed_by_turn(each.verdict.given_by)
    ]
    given = sum(
        a.result == task.result and bool(a.verdict) for a in tx.find(Attempt, task_id=task.id)
    )
    return next(iter(verdicts[given:]), None)


def old_turns(tx: Tx, run: Run) -> list[Turn]:
    assert run.fork
    if (key := (_TURNS, run.id)) not in tx.memo:
        tx.memo[key] = sorted(tx.read(_TURNS, run_id=run.fork.run_id), key=lambda t: t.serial)
    turns: list[Turn] = tx.memo[key]
    return turns


def _on_task(tx: Tx, run: Run, session: Session, old: Task) -> str | None:
    """The old task's sessions, in order. Nobody would repeat a restart that was a person's."""
    olds = _sessions_on(tx, run, old)
    if dropped := [each for each in olds[:-1] if each.dropped_by_member]:
        others = tx.find(Session, thread_id=run.thread_id, task_id=session.task_id)
        taken = {other.replay.source_id for other in others if other.replay}
        return next((each.id for each in dropped if each.id not in taken), olds[-1].id)
    return olds[-1].id if olds else None


def _sessions_on(tx: Tx, run: Run, old: Task) -> list[Session]:
    ids = dict.fromkeys(turn.session_id for turn in old_turns(tx, run) if turn.task_id == old.id)
    return [session for each in ids if (session := tx.peek(Session, each))]


def _aside(tx: Tx, run: Run, session: Session) -> str | None:
    """A member's session in the thread, or the next of its advisor's."""
    turns = old_turns(tx, run)
    found = (
        tx.read(_SESSIONS, thread_id=turns[0].thread_id, purpose=session.purpose) if turns else []
    )
    advised = tx.get(Session, session.advises).replay if session.advises else None
    wanted = (session.agent_id, session.model, advised.source_id if advised else None)
    same = {old.id for old in found if (old.agent_id, old.model, old.advises) == wanted}
    if session.purpose is Purpose.ADVICE:
        others = tx.find(Session, thread_id=run.thread_id, purpose=Purpose.ADVICE)
        same -= {other.replay.source_id for other in others if other.replay}
    return next((turn.session_id for turn in turns if turn.session_id in same), None)
