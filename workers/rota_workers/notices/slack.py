"""A notice as a message for one of Slack's incoming webhooks."""

from typing import Any

from msgspec import Struct

from rota_services.db.schema.notices import Notice
from rota_services.db.schema.work import DecisionKind
from rota_services.phrases import money
from rota_services.text import shortened
from rota_workers.notices.mrkdwn import escaped, sections

_MOST_SECTIONS = 3  # Of a result. More would bury a channel.
_ENDINGS = {"completed": "finished", "failed": "failed", "cancelled": "was cancelled"}

Data = dict[str, Any]


class _Message(Struct):
    """Of mrkdwn, but for the headline."""

    headline: str
    body: list[str] = []
    notes: list[str] = []  # In small print, a line each.


def message(notice: Notice) -> dict[str, object]:
    written = _WRITERS[notice.type.partition(".")[0]](notice.data)
    headline = escaped(written.headline)
    blocks: list[dict[str, object]] = [
        {"type": "section", "text": _text(text)} for text in (f"*{headline}*", *written.body)
    ]
    blocks += [{"type": "context", "elements": [_text(note)]} for note in written.notes]
    # `text` is what a phone's banner shows. A preview would fetch an address that a model wrote.
    return {"text": headline, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _of_run(data: Data) -> _Message:
    ending, causes = _ENDINGS[data["status"]], []
    if data["status"] == "completed" and (count := data["failedTaskCount"]):
        ending += f", but {count:,} task{'s' if count > 1 else ''} failed"
        task = data["firstFailedTask"]
        cause = _line(f'"{task["subject"]}" failed: {task["error"] or "no cause was given"}', 500)
        causes = sections(cause, as_code=True)
    headline = f"{data['teamName']} {ending}: {_line(data['goal'], 150)}"
    body = sections(data["error"] or data["result"] or "")
    notes = [f":paperclip: {_link(each['url'], each['title'])}" for each in data["artifacts"]]
    if more := data["artifactCount"] - len(notes):
        notes.append(f"And {more:,} more.")
    usage = data["usage"]
    tokens = f"{usage['inputTokens'] + usage['outputTokens']:,} tokens"
    cost = tokens if usage["usd"] is None else f"{_amount(usage['usd'], 'usd')} · {tokens}"
    is_cut = data["resultIsCut"] or len(body) > _MOST_SECTIONS
    words = "Read the rest" if is_cut else "Open the run"
    way = _way(data, words, f"rota show {data['runId'][:8]}")
    notes.append(f"{way} · {cost}")
    return _Message(headline, [*causes, *body[:_MOST_SECTIONS]], notes)


def _of_decision(data: Data) -> _Message:
    # A delivery's detail is the result, which the run's own message has.
    detail = None if data["kind"] == DecisionKind.DELIVERY else data["detail"]
    # An approval's is a tool call, whose every character matters.
    quoted = data["kind"] == DecisionKind.APPROVAL
    body = [*sections(data["question"]), *sections(detail or "", as_code=quoted)]
    choices = _line(", ".join(data["choices"]), 400)
    notes = [f"Choices: {escaped(choices)}"] if choices else []
    notes.append(_way(data, "Answer it", f"rota inbox {data['decisionId'][:8]}"))
    return _Message(f"{data['teamName']} is waiting for a decision", body[:_MOST_SECTIONS], notes)


def _of_budget(data: Data) -> _Message:
    scope, period, unit = data["scope"], data["period"], data["unit"]
    whose = "The space" if scope == "space" else data["teamName"]
    which = f"its budget for the {period}" if period else f"a {scope}'s budget"
    used = f"{_amount(data['spent'], unit)} of {_amount(data['limit'], unit)}"
    body = f"{used}{' tokens are' if unit == 'tokens' else ' is'} spent. At the limit, work waits."
    command = "rota budget" if period else f"rota show {data['runId'][:8]}"
    return _Message(f"{whose} has nearly spent {which}", [body], [_way(data, "Look", command)])


def _of_trigger(data: Data) -> _Message:
    name = data["name"] or data["triggerId"][:8]
    headline = f"{data['teamName']}: the {data['sourceType']} trigger {name} was switched off"
    way = _way(data, "Open the trigger", f"rota triggers {data['teamId']}")
    return _Message(headline, sections(data["error"]), [way])


def _of_test(data: Data) -> _Message:
    return _Message("A test from Rota", ["This channel will be told what happens."])


def _text(text: str) -> dict[str, object]:
    """`verbatim` stops Slack from making mentions and links of plain words."""
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _line(text: str, longest: int) -> str:
    return shortened(" ".join(text.split()), longest)


def _link(url: str | None, words: str) -> str:
    shown = escaped(" ".join(words.split()))
    return f"<{escaped(url)}|{shown}>" if url else shown


def _way(data: Data, words: str, command: str) -> str:
    return _link(data["url"], words) if data["url"] else f"{words} with `{command}`"


def _amount(number: float, unit: str) -> str:
    return money(number) if unit == "usd" else f"{number:,}"


_WRITERS = {
    "run": _of_run,
    "decision": _of_decision,
    "budget": _of_budget,
    "trigger": _of_trigger,
    "webhook": _of_test,
}
