"""Who answers a message, and the caps that keep a conversation from running away."""

import difflib

from rota_services.actors import SYSTEM, signature_of
from rota_services.chat import messages
from rota_services.chat.mentions import mentions
from rota_services.db.schema.journal import Purpose, Session, Turn
from rota_services.db.schema.work import Message, MessageKind, Run, RunKind
from rota_services.db.tx import Tx
from rota_services.engine import inbox, prompts
from rota_services.events import emit
from rota_services.runs import opening
from rota_services.teams.roster import Roster, Seat, roster

MOST_HOPS, MOST_PER_MESSAGE, MOST_WAKES = 6, 5, 32
_BACKLOG_MESSAGES, _BACKLOG_CHARACTERS = 100, 32_000
_EXCERPT = 500


def is_chat(session: Session, run: Run) -> bool:
    """Whether the session's answers go to the chat. In a run on a goal they are its result."""
    return session.purpose is Purpose.THREAD and run.kind is not RunKind.GOAL


def reply(tx: Tx, run: Run, turn: Turn, text: str, hop: int) -> None:
    """Post a member's answer, and wake those it mentions."""
    if text:
        author = roster(tx, run.team_id).seats.get(turn.agent_id, turn.member)
        message = messages.post(
            tx,
            run.thread_id,
            MessageKind.CHAT,
            author,
            text,
            signature_of(turn),
            run_id=run.id,
            turn_id=turn.id,
        )
        if run.kind is not RunKind.TASK and not (run.kind is RunKind.DIRECT and hop):
            run.result = text
        fan_out(tx, run, message, hop + 1)


def notice(tx: Tx, run: Run, text: str) -> Message:
    system = messages.SYSTEM
    return messages.post(tx, run.thread_id, MessageKind.NOTICE, system, text, system, run_id=run.id)


def tell_lead(tx: Tx, thread_id: str, run: Run | None, text: str) -> None:
    """Within `run`, if there is one. After a cancel nothing starts, so the lead hears it later."""
    run = run or opening.open_run(tx, thread_id, RunKind.CHAT, text, started_by=SYSTEM.name)
    message, team = notice(tx, run, text), roster(tx, run.team_id)
    if run.status.is_open and not team.lead.profile.cli:
        wake(tx, run, team.lead, message, hop=0)


def fan_out(tx: Tx, run: Run, message: Message, hop: int) -> None:
    team = roster(tx, run.team_id)
    targets = _addressed(tx, run, team, message, hop)
    if not targets and message.author == messages.USER and team.lead.profile.cli:
        text = f"{team.lead.name} is a coding CLI, which does not chat."
        notice(tx, run, f"{text} Give it a task, or start a run.")
    elif not targets and message.author == messages.USER:
        targets = [team.lead]
    if targets and hop >= MOST_HOPS:
        text = f"Replies went {MOST_HOPS} deep, so {_names(targets)} will not answer."
        notice(tx, run, f"{text} Send a message to go on.")
        return
    if left_out := targets[MOST_PER_MESSAGE:]:
        text = f"A message wakes {MOST_PER_MESSAGE} members at most. Left out: {_names(left_out)}."
        notice(tx, run, text)
    for seat in targets[:MOST_PER_MESSAGE]:
        run.chat_wakes += 1
        if run.chat_wakes <= MOST_WAKES:
            wake(tx, run, seat, message, hop)
        elif run.chat_wakes == MOST_WAKES + 1:
            text = f"One message may wake members {MOST_WAKES} times, and this one has."
            notice(tx, run, f"{text} Send a message to go on.")


def _addressed(tx: Tx, run: Run, team: Roster, message: Message, hop: int) -> list[Seat]:
    talkers = [seat for seat in team.seats.values() if not seat.profile.cli]
    known = {name: seat for seat in talkers for name in (seat.name, seat.agent_id)}
    targets: list[Seat] = []
    misspelt: list[str] = []
    for name in mentions(message.text):
        if name in ("all", "everyone"):
            targets += talkers
        elif name in known:
            targets.append(known[name])
        elif len(misspelt) < MOST_PER_MESSAGE and len(name) <= 64:
            misspelt.append(name)
    sender = team.seats.get(message.author)
    names = [seat.name.lower() for seat in talkers]
    if near := [n for n in misspelt if difflib.get_close_matches(n.lower(), names, 1, 0.8)]:
        text = f"Not delivered: nobody is named {', '.join(near)}. The team: {_names(talkers)}."
        error = notice(tx, run, text)
        if sender and sender.agent_id not in run.corrected:  # It gets one chance to put it right.
            run.corrected += (sender.agent_id,)
            wake(tx, run, sender, error, hop)
    others = [seat for seat in dict.fromkeys(targets) if seat is not sender]
    if barred := [seat for seat in others if sender and not team.may_address(sender, seat)]:
        notice(tx, run, f"Not delivered: {message.author_name} has no edge to {_names(barred)}.")
    return [seat for seat in others if seat not in barred]


def wake(tx: Tx, run: Run, seat: Seat, message: Message, hop: int) -> None:
    """Give the member the message, after whatever else it has not yet heard."""
    session = inbox.thread_session(tx, run, seat.agent_id)
    unheard = messages.newest(tx, run.thread_id, _BACKLOG_MESSAGES, after=session.heard)
    session.heard = unheard[-1].serial
    if seat.profile.owner and not seat.profile.owner.scope.sees_all:
        unheard = [message]
    texts: list[str] = []
    room = _BACKLOG_CHARACTERS
    for said in reversed(unheard):
        if said is not message and (room := room - len(said.text)) < 0:
            if said.serial < message.serial:
                texts.append("(Earlier messages are left out.)")
                break
        elif said.author != seat.agent_id:
            texts.append(prompts.said(said))
    heard = "\n\n".join(reversed(texts))
    inbox.deliver(tx, session, run, heard, opens_job=True, hop=hop, message=message.serial)
    if hop:
        ends = {"fromAgentId": message.author, "agentId": seat.agent_id, "member": seat.name}
        ends["excerpt"] = message.text[:_EXCERPT]
        emit(tx, run, "message.delivered", messageId=message.id, sender=message.author_name, **ends)


def _names(seats: list[Seat]) -> str:
    return ", ".join(seat.name for seat in seats)
