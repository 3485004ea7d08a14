"""A run as a chat completion, whole or as a stream."""

import socket
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import msgspec

from rota_api.backend import backend
from rota_api.openai import caller
from rota_api.openai.asking import ChatRequest
from rota_api.openai.failures import RunCancelled, RunFailed, RunWaits, error_of
from rota_services.actors import Actor
from rota_services.db.schema.work import Run, RunStatus
from rota_services.db.tx import Tx
from rota_services.decisions.queries import open_in_run
from rota_services.engine.charges import BYTES_PER_TOKEN
from rota_services.errors import Refusal, Unavailable
from rota_services.runs.queries import run_tasks
from rota_services.tasks.standing import shown_status
from rota_services.views import run_usage

_NEWS_SECONDS = 2
_QUIET_SECONDS = 30  # The hub wakes a waiter sooner, whenever its run stops running.
_encode = msgspec.json.Encoder().encode


def whole(actor: Actor, run: Run, link: socket.socket, asked: ChatRequest) -> bytes:
    with closing(caller.states(actor, run, link, _QUIET_SECONDS)) as states:
        run = next(state for state in states if state.status is not RunStatus.RUNNING)
    if run.status is RunStatus.WAITING_USER:
        # Held open, the request would time out, and that would cancel the work done so far.
        waiting = backend().database.do(open_in_run, actor, run.id)
        raise RunWaits(_waiting(run, " ".join(decision.question for decision in waiting)))
    content, finish = _reply(run, asked.most_tokens)
    message = {"role": "assistant", "content": content, "refusal": None}
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": None}
    return _encode(_about(run, "chat.completion") | {"choices": [choice], "usage": _usage(run)})


def streamed(actor: Actor, run: Run, link: socket.socket, asked: ChatRequest) -> Iterator[bytes]:
    """Content cannot be taken back, and no words are the result until the run has ended."""

    def event(**fields: object) -> bytes:
        return b"data: %b\n\n" % _encode(_about(run, "chat.completion.chunk") | fields)

    def chunk(finish: str | None = None, **delta: str) -> bytes:
        return event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    told: dict[str, str] = {}
    try:
        yield chunk(role="assistant", content="")
        with closing(caller.states(actor, run, link, _NEWS_SECONDS)) as states:
            for number, run in enumerate(states):
                if not run.ended_at and (number or run.open_decisions):
                    news = _untold(actor, run, told)
                    yield chunk(reasoning_content=news) if news else b": still here\n\n"
        content, finish = _reply(run, asked.most_tokens)
        ending = chunk(content=content) + chunk(finish)
    except GeneratorExit:  # A write has failed.
        caller.cancel(actor, run)
        raise
    except Refusal as refusal:
        yield b"data: %b\n\n" % _encode(error_of(refusal.status, refusal.code, str(refusal)))
    else:
        with_usage = asked.stream_options and asked.stream_options.include_usage
        usage = event(choices=[], usage=_usage(run)) if with_usage else b""
        yield ending + usage + b"data: [DONE]\n\n"


def _untold(actor: Actor, run: Run, told: dict[str, str]) -> str:
    lines: dict[str, str] = {}
    with suppress(Unavailable):
        lines = backend().database.do(_progress, actor, run)
    news = "".join(f"{line}\n\n" for id, line in lines.items() if told.get(id) != line)
    told |= lines
    return news


def _progress(tx: Tx, actor: Actor, run: Run) -> dict[str, str]:
    lines = {run.id: run.stalled} if run.stalled else {}
    for task in run_tasks(tx, actor, run.id):
        status = shown_status(task).replace("_", " ")
        lines[task.id] = f"{task.owner_name or 'Unowned'}: {task.subject} ({status})"
    for decision in open_in_run(tx, actor, run.id) if run.open_decisions else ():
        lines[decision.id] = _waiting(run, decision.question)
    return lines


def _waiting(run: Run, question: str) -> str:
    return (
        f"The run {run.id} waits for a person, who can answer in Rota's console or with "
        f"`rota inbox`: {question}"
    )


def _reply(run: Run, most_tokens: int | None) -> tuple[str, str]:
    """With its finish reason. A team has no one tokenizer, so tokens are estimated."""
    result = _result(run)
    if most_tokens is None or len(data := result.encode()) <= most_tokens * BYTES_PER_TOKEN:
        return result, "stop"
    return data[: most_tokens * BYTES_PER_TOKEN].decode(errors="ignore"), "length"


def _result(run: Run) -> str:
    if run.status is RunStatus.FAILED:
        raise RunFailed(f"The run {run.id} failed: {run.error}")
    if run.status is RunStatus.CANCELLED:
        raise RunCancelled(
            f"The run {run.id} was cancelled: someone stopped it, or its request hung up. "
            "If that was a timeout, raise it, or stream."
        )
    return run.result or ""


def _about(run: Run, kind: str) -> dict[str, Any]:
    created = int(run.created_at.timestamp())
    return {"id": f"chatcmpl-{run.id}", "object": kind, "created": created, "model": run.team_name}


def _usage(run: Run) -> dict[str, Any]:
    used = run_usage(run)
    return {
        "prompt_tokens": used.input_tokens,
        "completion_tokens": used.output_tokens,
        "total_tokens": used.input_tokens + used.output_tokens,
        "prompt_tokens_details": {"cached_tokens": used.cache_read_tokens},
        "completion_tokens_details": {"reasoning_tokens": used.reasoning_tokens},
        "usd": used.usd,
    }
