"""A coding CLI ends a prompt in the same way whether or not it did the work, so it is asked."""

import re

from rota_services.chat import talk
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, journal, prompts
from rota_services.teams.roster import roster
from rota_services.text import shortened

_YES = (["done"], ["yes"], ["yes", "done"])
_NO = re.compile(r"\A\W*no\b|\bnot[\W_]+done\b", re.IGNORECASE)
_EXCERPT = 300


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
    inbox.deliver(tx, session, run, prompts.IS_IT_DONE, wakes=False)
    inbox.read(tx, session, run, inbox.unread(tx, session, run)[-1:])


def settle(tx: Tx, turn: Turn, answer: str, reply: str, *, worked: bool) -> None:
    """`worked`: it used tools before it replied, so what it says is part of its answer."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    # Only the last line, since some CLIs put warnings of their own first.
    before, _, last = reply.strip().rpartition("\n")
    says_yes = re.findall(r"[^\W_]+|[:?]", last.lower()) in _YES
    more = (before if says_yes else reply).strip() if worked else ""
    whole = f"{answer}\n\n{more}".strip()
    if _NO.search(reply) or (not says_yes and journal.job_of(session, run).asked_twice):
        first, then = (shortened(" ".join(text.split()), _EXCERPT) for text in (answer, reply))
        error = f'{turn.member} did not confirm that it did the work: "{then}".'
        ending.fail(tx, turn, f"{error} It had said: {first}")
    elif says_yes:
        turn.report, turn.yields = whole, True
    else:
        ask(tx, session, run, whole, last_time=True)
