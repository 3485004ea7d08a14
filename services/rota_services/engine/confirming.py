"""A coding CLI ends a prompt in the same way whether or not it did the work, so it is asked."""

import re

from rota_services.chat import talk
from rota_services.db.schema.journal import Session, Step, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, journal, prompts, transcript
from rota_services.teams.roster import roster
from rota_services.text import shortened

_MARKS = r"[\s*_`\"'.!✅]*"
_YES = re.compile(rf"{_MARKS}(yes|done|yes[\s,.—-]+done){_MARKS}", re.IGNORECASE)
_NO = re.compile(r"\A\W*no([^\w ]|\Z)|\bnot[\W_]+done\b", re.IGNORECASE)
# It only leads to the question, so it may well err on this side.
_MISGIVING = re.compile(
    r"\b(not|cannot|unable|fail\w*|wrong|incomplete|unfinished|sorry|but)\b|n\Wt\b", re.IGNORECASE
)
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


def doubts_report(tx: Tx, turn: Turn, since: int, last_words: str) -> bool:
    """Whether it went on working after it had reported, or may have taken its word back."""
    session = tx.get(Session, turn.session_id)
    transcript.load(tx, session, max(since, session.next_step - _LAST_STEPS))
    calls = (step for step in tx.group(Step, session.id) if step.result)
    last = max(calls, key=lambda step: step.index, default=None)
    stopped_there = last and last.tool == "report" and last.result and not last.result.is_error
    return not stopped_there or bool(_MISGIVING.search(last_words))


def settle(tx: Tx, turn: Turn, answer: str, reply: str, *, worked: bool) -> None:
    """`worked`: it used tools before it replied, so what it says is part of its answer."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    before, _, last = reply.strip().rpartition("\n")
    ends_in_yes = bool(_YES.fullmatch(last))
    more = (before if ends_in_yes else reply).strip() if worked else ""
    whole = f"{answer}\n\n{more}".strip()
    if ends_in_yes and not before:  # Any other words might take it back.
        turn.report, turn.yields = whole, True
    elif journal.job_of(session, run).asked_twice or (_NO.search(reply) and not ends_in_yes):
        first, then = (shortened(" ".join(text.split()), _EXCERPT) for text in (answer, reply))
        error = f'{turn.member} did not confirm that it did the work: "{then}".'
        ending.fail(tx, turn, f"{error} It had said: {first}")
    else:
        ask(tx, session, run, whole, last_time=True)
