"""A reply as each API streams it. Each generator yields CHUNK after a piece of the output."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from uuid import uuid4

from rota.testing.model_server.script import Call, Fail, Json, Say, UseTools
from rota_services.models.calls import Usage

CHUNK = object()
STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def seal(reasoning: str) -> str:
    """Stands for a signature, or for encrypted reasoning."""
    return hashlib.sha256(reasoning.encode("utf-8", "surrogatepass")).hexdigest()


def pieces(text: str, count: int) -> list[str]:
    cuts = [len(text) * index // count for index in range(count + 1)]
    return [text[start:end] for start, end in itertools.pairwise(cuts) if start < end]


def error_body(api: str | None, fail: Fail) -> Json:
    if api == "ollama":
        return {"error": fail.message}
    error = {"type": ERROR_TYPES.get(fail.status, "api_error"), "message": fail.message}
    if api == "anthropic":
        return {"type": "error", "error": error}
    return {"error": {**error, "param": None, "code": fail.code}}


def openai_usage(usage: Usage, sent: str, written: str) -> Json:
    return {
        f"{sent}_tokens": usage.input_tokens,
        f"{written}_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        f"{sent}_tokens_details": {
            "cached_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        f"{written}_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }


def chat(call: Call, reply: Say | UseTools, ids: list[str], usage: Usage) -> Iterator[object]:
    base = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}
    base["model"] = call.model

    def chunk(finish: str | None = None, **delta: object) -> Json:
        return {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant", content="")
    for piece in pieces(reply.reasoning or "", 2):
        yield chunk(reasoning_content=piece)
    for piece in pieces(reply.text, reply.chunks):
        yield from (chunk(content=piece), CHUNK)
    for index, (name, arguments) in enumerate(reply.calls):
        opening = {
            "id": ids[index],
            "type": "function",
            "function": {"name": name, "arguments": ""},
        }
        yield chunk(tool_calls=[{"index": index, **opening}])
        for piece in pieces(arguments, 2):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
            yield CHUNK
    yield chunk(finish=reply.finish)
    if call.body.get("stream_options", {}).get("include_usage"):
        yield {**base, "choices": [], "usage": openai_usage(usage, "prompt", "completion")}
    yield "[DONE]"


def anthropic(call: Call, reply: Say | UseTools, ids: list[str], usage: Usage) -> Iterator[object]:
    indexes = itertools.count()

    def block(start: Json, deltas: Iterable[Json]) -> Iterator[object]:
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            if start["type"] != "thinking":
                yield CHUNK
        yield {"type": "content_block_stop", "index": index}

    counts = {
        "input_tokens": usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "output_tokens": 1,
    }
    unique = f"msg_{uuid4().hex}"  # Claude Code merges replies that share an id.
    message = {"id": unique, "type": "message", "role": "assistant", "model": call.model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": counts}}
    yield {"type": "ping"}
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(reply.reasoning, 2)]
        deltas.append(
            {"type": "signature_delta", "signature": seal(call.context + reply.reasoning)}
        )
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, deltas)
    if reply.text:
        deltas = [{"type": "text_delta", "text": p} for p in pieces(reply.text, reply.chunks)]
        yield from block({"type": "text", "text": ""}, deltas)
    for call_id, (name, arguments) in zip(ids, reply.calls, strict=True):
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments, 2)]
        yield from block({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas)
    details = {"thinking_tokens": usage.reasoning_tokens}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": STOP_REASONS.get(reply.finish, reply.finish)},
        "usage": {"output_tokens": usage.output_tokens, "output_tokens_details": details},
    }
    yield {"type": "message_stop"}


def responses(call: Call, reply: Say | UseTools, ids: list[str], usage: Usage) -> Iterator[object]:
    numbers = itertools.count()
    output: list[Json] = []

    def event(kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    def item(whole: Json, empty: Json, inner: Iterable[tuple[str, Json]] = ()) -> Iterator[object]:
        place = {"output_index": len(output)}
        yield event("output_item.added", item=whole | empty, **place)
        for kind, fields in inner:
            yield event(kind, item_id=whole["id"], **place, **fields)
            if kind.endswith(".delta"):
                yield CHUNK
        yield event("output_item.done", item=whole, **place)
        output.append(whole)

    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": call.model}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": []}
    yield event("created", response={**response, "status": "in_progress"})
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        whole: Json = {"type": "reasoning", "id": "rs_1", "summary": summary}
        if "reasoning.encrypted_content" in call.body.get("include", ()):
            whole["encrypted_content"] = seal(reply.reasoning)
        yield from item(whole, {"summary": [], "encrypted_content": None})
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        whole = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        whole |= {"content": [part], "phase": "commentary" if reply.calls else "final_answer"}
        inner: list[tuple[str, Json]] = [
            ("content_part.added", {"content_index": 0, "part": part | {"text": ""}})
        ]
        for piece in pieces(reply.text, reply.chunks):
            inner.append(
                ("output_text.delta", {"content_index": 0, "delta": piece, "logprobs": []})
            )
        yield from item(whole, {"content": [], "status": "in_progress"}, inner)
    for call_id, (name, arguments) in zip(ids, reply.calls, strict=True):
        whole = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        inner = [("function_call_arguments.delta", {"delta": p}) for p in pieces(arguments, 2)]
        yield from item(whole | {"arguments": arguments}, {"arguments": ""}, inner)
    response |= {"output": output, "usage": openai_usage(usage, "input", "output")}
    if reply.finish in ("stop", "tool_calls"):
        yield event("completed", response={**response, "status": "completed"})
    else:
        reason = "max_output_tokens" if reply.finish == "length" else reply.finish
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield event("incomplete", response=response)


def ollama(call: Call, reply: Say | UseTools, ids: list[str], usage: Usage) -> Iterator[object]:
    def line(**fields: object) -> Json:
        message = {"role": "assistant", "content": "", **fields}
        return {"model": call.model, "message": message, "done": False}

    for piece in pieces(reply.reasoning or "", 2):
        yield line(thinking=piece)
    for piece in pieces(reply.text, reply.chunks):
        yield from (line(content=piece), CHUNK)
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"index": index, "name": name, "arguments": json.loads(arguments or "{}")}
        yield from (line(tool_calls=[{"id": ids[index], "function": function}]), CHUNK)
    reason = "length" if reply.finish == "length" else "stop"
    counts = {"prompt_eval_count": usage.input_tokens, "eval_count": usage.output_tokens}
    yield line() | {"done": True, "done_reason": reason, **counts}


STREAMS = {"chat": chat, "anthropic": anthropic, "responses": responses, "ollama": ollama}
