"""A coding CLI ends a prompt in the same way whether or not it did the work, so it is asked."""

import re

from rota_services.chat import talk
from rota_services.db.schema.journal import Session, Step, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, fitting, inbox, journal, prompts, transcript
from rota_services.teams.roster import roster
from rota_services.text import shortened

_MARKS = r"[\s*_`\"'.!✅]*"
_YES = re.compile(rf"{_MARKS}(yes|done|yes[\s,.—-]+done){_MARKS}", re.IGNORECASE)
_NO = re.compile(r"\A\W*no([^\w ]|\Z)|\bnot[\W_]+done\b", re.IGNORECASE)
_EXCERPT = 300
_LAST_STEPS = 5


def owes_answer(session: Session, run: Run) -> bool:
    return not (journal.job_of(session, run).awaiting or talk.is_chat(session, run))


def is_due(tx: Tx, session: Session, run: Run) -> bool:
    """Whether an answer now would count as its job's success."""
    seat = roster(tx, run.team_id).seats.get(session.agent_id)
    asked_at_home = seat and seat.profile.guest
    return owes_answer(session, run) and not (asked_at_home or inbox.is_woken(tx, session, run))


def ask(tx: Tx, session: Session, run: Run, answer: str, *, last_time: bool = False) -> None:
    """The question is its next prompt, and the answer is held until then."""
    journal.update_job(session, run, unconfirmed=answer, asked_twice=last_time)
    question = prompts.UNCLEAR * last_time + prompts.IS_IT_DONE
    inbox.deliver(tx, session, run, question, wakes=False)
    inbox.read(tx, session, run, inbox.unread(tx, session, run)[-1:])


def question_report(tx: Tx, turn: Turn, report: str, since: int, last_words: str) -> None:
    """Unless it stopped at its report: whatever it did or said afterwards might take that back."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    transcript.load(tx, session, max(since, session.next_step - _LAST_STEPS))
    calls = (step for step in tx.group(Step, session.id) if step.result)
    last = max(calls, key=lambda step: step.index, default=None)
    stopped_there = last and last.tool == "report" and last.result and not last.result.is_error
    more = "" if _YES.fullmatch(last_words) else last_words.strip()
    if more or not stopped_there:
        turn.report, turn.yields = None, False
        ask(tx, session, run, _with_more(tx, turn, report, more))


def settle(tx: Tx, turn: Turn, answer: str, reply: str, *, worked: bool) -> None:
    """`worked`: it used tools before it replied, so what it says is part of its answer."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    before, _, last = reply.strip().rpartition("\n")
    ends_in_yes = bool(_YES.fullmatch(last))
    more = (before if ends_in_yes else reply).strip() if worked else ""
    whole = _with_more(tx, turn, answer, more)
    if ends_in_yes and not before:  # Any other words might take it back.
        turn.report, turn.yields = whole, True
    elif journal.job_of(session, run).asked_twice or (_NO.search(reply) and not ends_in_yes):
        first, then = (shortened(" ".join(text.split()), _EXCERPT) for text in (answer, reply))
        error = f'{turn.member} did not confirm that it did the work: "{then}".'
        ending.fail(tx, turn, f"{error} It had said: {first}")
    else:
        ask(tx, session, run, whole, last_time=True)


def _with_more(tx: Tx, turn: Turn, answer: str, more: str) -> str:
    """An answer that must fit a schema has no room for prose."""
    return answer if fitting.schemas_for(tx, turn) else f"{answer}\n\n{more}".strip()
