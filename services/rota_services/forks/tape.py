"""What is left of an old session's journal, for the new session that repeats it."""

import itertools
from collections import defaultdict
from datetime import datetime

import sqlalchemy as sa

from rota_services.actors import is_signed_by_turn
from rota_services.db.schema.board import Artifact
from rota_services.db.schema.journal import Input, Replay, Session, Step, StepKind, Turn, TurnState
from rota_services.db.schema.work import Message, Run
from rota_services.db.statements import Query, matching
from rota_services.db.tx import Tx
from rota_services.engine import prompts
from rota_services.forks import pairing
from rota_services.forks.copies import copy_of
from rota_services.forks.files import ReusedFiles
from rota_services.models.calls import Stored

# The old run's own steps: later runs may have gone on in the same session.
_STEPS = Query(
    Step,
    sa.select(Step.table)
    .where(sa.text("session_id = :session_id AND index > :after"))
    .where(sa.text("(SELECT run_id FROM turns WHERE id = turn_id) = :run_id"))
    .order_by(Step.table.c.index),
)
_INPUTS = Query(
    Input, sa.select(Input.table).where(sa.text("session_id = :session_id AND step > :after"))
)
_STEP = matching(Step, ("session_id", "index"), ())
_MESSAGES = matching(Message, ("thread_id", "task_id"), ())
_ARTIFACTS_OF_TASK = matching(Artifact, ("task_id",), ())
_ARTIFACTS_OF_NO_TASK = matching(Artifact, ("run_id",), ("task_id",))


class Tape:
    def __init__(self, tx: Tx, run: Run, session: Session, replay: Replay) -> None:
        assert run.fork
        self._tx, self._run, self._session, self._fork = tx, run, session, run.fork
        where = {"session_id": replay.source_id, "after": replay.after}
        self.steps = tx.read(_STEPS, run_id=run.fork.run_id, **where)
        self.forks_at = run.fork.step if run.fork.session_id == replay.source_id else None
        self._inputs: defaultdict[int | None, list[str]] = defaultdict(list)
        for note in tx.read(_INPUTS, **where):
            self._inputs[note.step] += [] if note.ambient else [note.text]
        # Whatever reply it failed on would only fail again.
        replies = [
            step for step in self.steps if step.reply and step.kind is not StepKind.COMPACTION
        ]
        was_cut = bool(self.steps and self.steps[-1].failure)
        self._source_id = replay.source_id
        self.failure = self._standing_failure() if replay.failed else None
        is_redone = replay.failed and not self.failure and self.forks_at is None
        spoilt = is_redone and replies and not was_cut
        self._ends_at = replies[-1].index if spoilt else None
        self.is_of_cli = any(step.kind is StepKind.CLI for step in self.steps)
        self._at = 0
        self._files = ReusedFiles(tx, run, session)
        if self.forks_at is not None:  # The step that is redone may be a read.
            self._files.write_others_ahead()

    def next_reply(self) -> tuple[Step, list[str]] | None:
        """The next step of its model, with the inputs that came before it."""
        read: list[str] = []
        for position in range(self._at, len(self.steps)):
            step = self.steps[position]
            read += self._inputs.get(step.index, ())
            if step.index == self._ends_at:
                return None
            whole = step.summary is not None if step.kind is StepKind.COMPACTION else step.reply
            if whole or (step.index == self.forks_at and step.kind is not StepKind.FEE):
                return step, read
        return None

    def failures_before(self, reply: Step) -> list[tuple[Step, list[str], str]]:
        """Calls that failed a task which then went on: each with its inputs, and the error."""
        errors = {turn.id: turn.error or "" for turn in self._standing_failures()}
        found = []
        read: list[str] = []
        for step in itertools.takewhile(lambda step: step is not reply, self.steps[self._at :]):
            read = [*read, *self._inputs.get(step.index, ())]
            if step.failure and step.turn_id in errors:
                found.append((step, read, errors[step.turn_id]))
        return found

    def take(self, step: Step) -> None:
        while self.steps[self._at] is not step:
            self._at += 1
        self._at += 1

    def between_replies(self) -> list[Step]:
        """What followed the last reply that was taken."""
        rest = (self.steps[position] for position in range(self._at, len(self.steps)))
        return list(itertools.takewhile(lambda step: not (step.reply or step.failure), rest))

    def versions_read(self, step: Step) -> dict[str, int] | None:
        return self._files.versions_read(step)

    def write_again(self, step: Step, turn_id: str) -> tuple[int, ...]:
        return self._files.write_again(step, turn_id)

    def delivered(self, *, last_attempt: bool = False) -> list[Artifact]:
        """What the old session next handed in."""
        old = pairing.old_task(self._tx, self._run, self._session.task_id)
        since = self.steps[0 if last_attempt else max(0, self._at - 1)].created_at
        if old:
            found = self._tx.read(_ARTIFACTS_OF_TASK, task_id=old.id)
        else:
            found = self._tx.read(_ARTIFACTS_OF_NO_TASK, run_id=self._fork.run_id)
        own = [a for a in found if a.run_id == self._fork.run_id and a.created_at >= since]
        when = (max if last_attempt else min)((each.created_at for each in own), default=None)
        return [each for each in own if each.created_at == when]

    def comments(self) -> dict[str, Message]:
        """What people wrote on the old task, by the text that its owner read."""
        old = pairing.old_task(self._tx, self._run, self._session.task_id)
        found = self._tx.read(_MESSAGES, thread_id=old.thread_id, task_id=old.id) if old else []
        return {prompts.said(m): m for m in found if not is_signed_by_turn(m.posted_by)}

    def copy(self, content: Stored) -> Stored:
        return copy_of(self._tx, self._run.thread_id, content)

    def _standing_failure(self) -> str | None:
        """The error with which the old session failed its task for good, if that is not redone."""
        old = pairing.old_task(self._tx, self._run, self._session.task_id)
        if not old or self.forks_at is not None:
            return None
        if old.session_id != self._source_id:  # It was then skipped, or started again.
            last = [turn for turn in self._old_turns() if turn.session_id == self._source_id][-1]
            return last.error if last in self._standing_failures() else None
        return old.error if self._is_before_fork(old.ended_at) else None

    def _standing_failures(self) -> list[Turn]:
        """Those before the step that is forked at. For a retry, those that were got over."""
        turns = self._old_turns()
        past = (
            [t for t in turns if self._is_before_fork(t.ended_at)] if self._fork.at else turns[:-1]
        )
        return [turn for turn in past if turn.state is TurnState.FAILED]

    def _old_turns(self) -> list[Turn]:
        old = pairing.old_task(self._tx, self._run, self._session.task_id)
        return [t for t in pairing.old_turns(self._tx, self._run) if old and t.task_id == old.id]

    def _is_before_fork(self, moment: datetime | None) -> bool:
        if not (self._fork.at and moment):
            return False
        forked = self._tx.read(_STEP, session_id=self._fork.session_id, index=self._fork.step)
        return bool(forked) and moment <= forked[0].created_at
