"""A turn of a fork takes its old session's steps for as long as it reads what that one read.

Replies and outside results are copied, and cost nothing. Team tools are really called, so the same
rules that made the old run's tasks make the new one's.
"""

from collections import Counter

import msgspec

from rota_services.db.schema.board import Task
from rota_services.db.schema.journal import (
    Input,
    Session,
    Step,
    StepKind,
    Turn,
    TurnState,
)
from rota_services.db.schema.work import Run, RunStatus
from rota_services.db.tx import Tx
from rota_services.engine import (
    advice,
    compaction,
    ending,
    fitting,
    inbox,
    journal,
    prompts,
    replies,
    team_calls,
    transcript,
    turns,
    verifying,
)
from rota_services.engine.moves import Claim, Finding, Verify
from rota_services.forks import corrections, pairing
from rota_services.forks.tape import Tape
from rota_services.models.calls import Reply, ToolCall
from rota_services.tasks import control, handing_in
from rota_services.teams.roster import Seat
from rota_services.tools.table import TEAM_TOOLS

_MOST_AT_ONCE = 2000  # Then the turn lets its worker's others have a go.
_CORRECTED = "corrected"  # In place of a model's name.


def catch_up(tx: Tx, turn: Turn, seat: Seat, claim: Claim) -> None:
    """Afterwards the turn has ended or stepped aside, or has work of its own to do."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    assert session.replay
    tape = Tape(tx, run, session, session.replay)
    transcript.load(tx, session, session.next_step)
    replayer, first = _Replayer(tx, turn, seat, claim, tape), session.next_step
    while turn.state is TurnState.RUNNING and not session.replay.parted and replayer.step():
        if session.next_step - first > _MOST_AT_ONCE and not (turn.open_calls or turn.ended_at):
            turns.requeue(tx, turn)
    if session.replay.parted and replayer.owes_correction:
        ending.abort(tx, run, RunStatus.FAILED, corrections.MISSED)


class _Replayer:
    def __init__(self, tx: Tx, turn: Turn, seat: Seat, claim: Claim, tape: Tape) -> None:
        self._tx, self._turn, self._seat, self._claim, self._tape = tx, turn, seat, claim, tape
        self._session, self._run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
        assert self._run.fork
        self._correction = self._run.fork.result
        self.owes_correction = bool(self._correction) and tape.forks_at is not None
        own = tx.group(Input, turn.session_id)
        self._read = [note for note in own if note.step == self._session.next_step]

    def step(self) -> bool:
        """False: the engine must take the next one."""
        if self._turn.open_calls:
            self._answer_calls()
        elif self._turn.yields:
            self._hand_in()
        else:
            return self._reply()
        return True

    def _reply(self) -> bool:
        tx, turn, session, run = self._tx, self._turn, self._session, self._run
        unread = inbox.readable(tx, session, run)
        if advice.is_due(self._seat, unread):
            return False
        if not (following := self._tape.next_reply()):
            if self._tape.failure:
                self._fail_again(self._tape.failure, unread)
                return True
            self._part()
            return False
        old, texts = following
        notes = _matching(self._read, unread, texts)
        if notes is None and self._repeat_comments(texts, unread):
            notes = _matching(self._read, inbox.readable(tx, session, run), texts)
        if notes is None and self._fail_on_the_way(old, unread):
            return True
        if notes is None:
            # What the old session had by now may only be on its way.
            if journal.job_of(session, run).awaiting and not inbox.is_woken(tx, session, run):
                ending.complete(tx, turn)
            else:
                self._part()
        elif self._tape.is_of_cli:
            self._take_whole(notes)
        elif old.index == self._tape.forks_at:
            self._part()
            if self._correction:
                self.owes_correction = False
                self._take(notes, StepKind.MODEL, model=_CORRECTED, reply=Reply(self._correction))
        else:
            self._tape.take(old)
            self._update(after=old.index)
            self._take(notes, old.kind, model=old.model, reply=old.reply, summary=old.summary)
        return True

    def _fail_again(self, error: str, unread: list[Input]) -> None:
        """With the call that failed, if one did: a retry goes on from there."""
        if self._tape.steps and (last := self._tape.steps[-1]).failure:
            self._take(unread, last.kind, model=last.model, failure=last.failure)
        ending.fail(self._tx, self._turn, error, final=True)

    def _fail_on_the_way(self, reply: Step, unread: list[Input]) -> bool:
        """Whoever sent the failed task back will then do so again."""
        for cut, texts, error in reversed(self._tape.failures_before(reply)):
            if (notes := _matching(self._read, unread, texts)) is not None:
                self._update(after=cut.index)
                self._take(notes, cut.kind, model=cut.model, failure=cut.failure)
                ending.fail(self._tx, self._turn, error, final=True)
                return True
        return False

    def _repeat_comments(self, texts: list[str], unread: list[Input]) -> bool:
        """Nobody would write them again."""
        missing = Counter(texts) - Counter(note.text for note in (*self._read, *unread))
        comments = self._tape.comments()
        repeated = [comments[text] for text in missing.elements() if text in comments]
        for old in repeated:
            assert self._turn.task_id
            task = self._tx.get(Task, self._turn.task_id)
            control.comment(self._tx, task, old.author, old.text, old.posted_by)
        return bool(repeated)

    def _take(self, notes: list[Input], kind: StepKind, **fields: object) -> None:
        tx, turn, session = self._tx, self._turn, self._session
        inbox.read(tx, session, self._run, notes)
        step, self._read = journal.append(tx, turn, kind, reused=True, **fields), []
        if step.summary is not None:
            compaction.restart(session, step.index, step.summary)
            if step.model is None:  # A very small model's notes.
                journal.update_job(session, self._run, concluding=True)
        elif step.reply:
            replies.act_on(tx, turn, step, step.reply)
            turn.cuts = 0

    def _take_whole(self, notes: list[Input]) -> None:
        """A coding CLI or a guest keeps its own history: its task is reused whole, or not."""
        old = pairing.old_task(self._tx, self._run, self._turn.task_id)
        forked = self._tape.forks_at is not None
        delegated = old and any(
            t.parent_id == old.id for t in pairing.old_tasks(self._tx, self._run).values()
        )
        result = self._correction if forked else old and not delegated and old.result
        if forked or not result:
            self._part()
        if not result:
            return
        last, self.owes_correction = self._tape.steps[-1], False
        model = _CORRECTED if forked else last.model
        self._tape.take(last)
        self._update(after=last.index)
        self._take(notes, StepKind.CLI, model=model, reply=Reply(result))
        if old and old.journal and not forked:
            handed = self._tape.delivered(last_attempt=True)
            delivery = handing_in.delivery_of(handing_in.place_of(old.serial), handed, old.journal)
            files = {title: self._tape.copy(each) for title, each in delivery.files.items()}
            copied = msgspec.structs.replace(delivery, files=files)
            journal.update_job(self._session, self._run, delivery=copied)

    def _answer_calls(self) -> None:
        """All that can be reused is, first: the engine would run it again with the rest."""
        steps = self._tape.between_replies()
        results = {
            s.result.call_id: s for s in steps if s.result and s.result.text != prompts.NOT_RUN
        }
        for call in self._turn.open_calls:
            if call.id in results:
                self._copy(call, results[call.id])
        if any(s.index == self._tape.forks_at and s.kind is not StepKind.VERIFY for s in steps):
            self._part()
        while self._turn.open_calls and self._turn.state is TurnState.RUNNING:
            call = self._turn.open_calls[0]
            if call.id not in results or not self._call_again(call, results[call.id]):
                self._part()
                return

    def _copy(self, call: ToolCall, old: Step) -> None:
        assert old.result
        forked, tool = old.index == self._tape.forks_at, TEAM_TOOLS.get(call.name)
        if forked and self._correction:
            self.owes_correction = False
            journal.answer_call(self._tx, self._turn, call, self._correction, reused=True)
            return
        if forked or (tool and not (tool.outlasts_run or old.result.is_error)):
            return
        if (versions := self._tape.versions_read(old)) is None:
            return
        journal.answer_call(
            self._tx,
            self._turn,
            call,
            old.result.text,
            is_error=old.result.is_error,
            images=tuple(map(self._tape.copy, old.result.images)),
            files_read=versions or None,
            files_written=self._tape.write_again(old, self._turn.id) or None,
            reused=True,
        )

    def _call_again(self, call: ToolCall, old: Step) -> bool:
        """Whether the team tool gave what it gave before."""
        assert old.result
        if call.name not in TEAM_TOOLS or old.index == self._tape.forks_at:
            return False
        handed = self._tape.delivered() if call.name == "report" else []
        files = {each.title: self._tape.copy(each.content) for each in handed if each.content}
        sources = {each.title: each.source for each in handed if each.source}
        finding = Finding(call.id, ok=True, files=files, sources=sources) if files else None
        claim = msgspec.structs.replace(self._claim, finding=finding)
        if team_calls.make(self._tx, self._turn, claim) or call in self._turn.open_calls:
            return False
        step = self._tx.group(Step, self._session.id)[-1]
        step.reused = True
        return bool(step.result and step.result.text == old.result.text)

    def _hand_in(self) -> None:
        tx, turn = self._tx, self._turn
        fitting.check(tx, turn)
        passed = self._tape.is_of_cli  # Its task was taken whole.
        errand = None if passed else verifying.check(tx, turn, self._seat, self._claim)
        if errand:
            old = next((s for s in self._tape.between_replies() if s.kind is StepKind.VERIFY), None)
            never_run = errand.command and not old
            if never_run or (old and old.index == self._tape.forks_at):
                self._part()
                return
            finding = self._found_before(errand, old)
            claim = msgspec.structs.replace(self._claim, finding=finding)
            verifying.check(tx, turn, self._seat, claim)
            tx.group(Step, self._session.id)[-1].reused = True
        if turn.yields and turn.state is TurnState.RUNNING:
            ending.complete(tx, turn, turn.report)

    def _found_before(self, errand: Verify, check: Step | None) -> Finding:
        """How the old check went, and the files as they were next handed in."""
        handed = {each.title: each.content for each in self._tape.delivered() if each.content}
        changed = {
            title: self._tape.copy(handed[title])
            for title, content in errand.files.items()
            if handed.get(title, content).sha256 != content.sha256
        }
        if not (check and check.result):
            return Finding(errand.key, True, files=changed)
        was_told = check.tool == verifying.FILES_CHECK
        gone = tuple(title for title in errand.sources if was_told and title not in handed)
        return Finding(errand.key, not check.result.is_error, check.result.text, changed, gone=gone)

    def _part(self) -> None:
        """From here it is new work, which the old run's failures do not count against."""
        self._update(parted=True)
        self._session.recent_calls = ()
        journal.update_job(self._session, self._run, misfits=0)
        if self._turn.task_id:
            task = self._tx.get(Task, self._turn.task_id)
            task.failures = task.failed_checks = 0

    def _update(self, **changes: int) -> None:
        assert self._session.replay
        self._session.replay = msgspec.structs.replace(self._session.replay, **changes)


def _matching(read: list[Input], unread: list[Input], texts: list[str]) -> list[Input] | None:
    """Those unread that make up what the old step read, in any order. None: some are missing."""
    missing = Counter(texts)
    missing.subtract(note.text for note in read if not note.ambient)
    chosen = []
    for note in unread:
        if note.ambient or missing[note.text] > 0:
            missing[note.text] -= not note.ambient
            chosen.append(note)
    return None if any(missing.values()) else chosen
