"""A coding CLI ends a prompt in the same way whether or not it did the work, so it is asked."""

import re

from rota_services.chat import talk
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending, inbox, journal, prompts
from rota_services.teams.roster import roster

# On any line, since some CLIs put warnings of their own first.
_DONE = re.compile(r"^[^\w\n]*(DONE\b|(?i:done)[^\w\n]*$)", re.MULTILINE)
_NOT_DONE = re.compile(r"\bnot[\W_]+done\b", re.IGNORECASE)
_EXCERPT = 300


def is_due(tx: Tx, session: Session, run: Run) -> bool:
    """Whether an answer now would count as its job's success."""
    seat = roster(tx, run.team_id).seats.get(session.agent_id)
    goes_on = journal.job_of(session, run).awaiting or inbox.is_woken(tx, session, run)
    asked_at_home = seat and seat.profile.guest
    return not (goes_on or asked_at_home or talk.is_chat(session, run))


def ask(tx: Tx, session: Session, run: Run, answer: str) -> None:
    """The question is its next prompt, and the answer is held until then."""
    journal.update_job(session, run, unconfirmed=answer)
    inbox.deliver(tx, session, run, prompts.IS_IT_DONE, wakes=False)
    inbox.read(tx, session, run, inbox.unread(tx, session, run)[-1:])


def settle(tx: Tx, turn: Turn, answer: str, reply: str) -> None:
    if _DONE.search(reply) and not _NOT_DONE.search(reply):
        turn.report, turn.yields = answer, True
        return
    first, then = (" ".join(text.split())[:_EXCERPT] for text in (answer, reply))
    error = f'{turn.member} did not confirm that it did the work: "{then}". It had said: {first}'
    ending.fail(tx, turn, error)
