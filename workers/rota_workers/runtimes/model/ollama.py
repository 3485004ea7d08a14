"""Ollama's own API. Over its copies of the others, it cuts a long prompt without saying so."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from rota_services.models.calls import Finish, Request, ToolResult, Usage, UserMessage
from rota_services.models.catalog import ModelInfo
from rota_workers.runtimes.model.chat import function_tools, images_from_the_user, system_messages
from rota_workers.runtimes.model.draft import Draft, ReportedError, count, text_of
from rota_workers.runtimes.model.events import Lines
from rota_workers.runtimes.model.history import Json

_OPTIONS = ("temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty")
_THINK = {"none": False, "minimal": "low", "xhigh": "max", "ultra": "max"}


class Function(Struct, gc=False):
    name: str = ""
    arguments: Json | None = None


class Call(Struct, gc=False):
    function: Function
    id: str = ""


class Delta(Struct, gc=False):
    content: str = ""
    thinking: str = ""
    tool_calls: list[Call] | None = None


class Line(Struct, gc=False):
    message: Delta | None = None
    done_reason: str = ""
    prompt_eval_count: Any = None
    eval_count: Any = None
    error: Any = None


class OllamaDraft(Draft[Line]):
    decoder = msgspec.json.Decoder(Line)
    framing = Lines

    def __init__(self, request: Request, info: ModelInfo) -> None:
        super().__init__(request, info)
        self._usage: Usage | None = None
        self._thinking = bytearray()

    def body(self) -> Json:
        messages = [*system_messages(self.request), *self._messages()]
        body: Json = {"model": self.info.name, "messages": messages, "stream": True}
        if self.request.tools:
            body["tools"] = function_tools(self.request)
        if effort := self.effort():
            body["reasoning_effort"] = effort
        return body

    def payload(self) -> Json:
        body = _in_ollamas_words(super().payload())
        body["options"]["num_predict"] = self.request.max_tokens
        if context := self.info.config.context_tokens:
            body["options"]["num_ctx"] = context
        # Shifting would drop the start of the prompt to make room for the reply.
        return body | {"truncate": False, "shift": False}

    def _messages(self) -> Iterator[Json]:
        names: dict[str, str] = {}
        for each in images_from_the_user(self.request.messages):
            if isinstance(each, UserMessage):
                images = [self.images[image] for image in each.images]
                yield {"role": "user", "content": each.text, "images": images}
            elif isinstance(each, ToolResult):
                answers = {"tool_call_id": each.call_id, "tool_name": names.get(each.call_id)}
                yield {"role": "tool", "content": each.text, **answers}
            else:
                reply = each.reply
                names = {call.id: call.name for call in reply.tool_calls}
                calls = [
                    {"id": c.id, "function": {"name": c.name, "arguments": json.loads(c.arguments)}}
                    for c in reply.tool_calls
                ]
                thinking = (reply.echo or {}).get("fields", {}).get("reasoning", "")
                said = {"content": reply.text, "thinking": thinking, "tool_calls": calls}
                yield {"role": "assistant", **said}

    def absorb(self, events: list[Line]) -> None:
        for line in events:
            if line.error:
                raise ReportedError(line.error)
            if delta := line.message:
                self.fresh.append(delta.content)
                self.grow(self._thinking, delta.thinking)
                for call in delta.tool_calls or ():
                    arguments = json.dumps(call.function.arguments or {}, ensure_ascii=False)
                    self.grow(self.open_call(call.id, call.function.name).arguments, arguments)
            if line.done_reason:
                self._end(line)

    def _end(self, line: Line) -> None:
        self.ended = True
        written = count(line.eval_count)
        if sent := count(line.prompt_eval_count):
            self._usage = Usage(sent, written)
        cut_off = line.done_reason == "length"
        self.finish = Finish.CUT_OFF if cut_off else Finish.WHOLE
        wordless = not (self.text.strip() or "".join(self.fresh).strip())
        if cut_off and wordless and 0 < written < self.request.max_tokens:
            # Thinking or a tool call met the context's end, as it would again if asked to go on.
            raise ReportedError("the context length leaves no room for the reply")

    def usage(self) -> Usage | None:
        return self._usage

    def echo(self) -> Json | None:
        """As over chat completions, so that a session can go from one API to the other."""
        return {"fields": {"reasoning": text_of(self._thinking)}} if self._thinking else None


def _in_ollamas_words(body: Json) -> Json:
    """Moves the fields of chat completions that Ollama knows, as `extra_body` may hold any."""
    options = {name: body.pop(name) for name in _OPTIONS if name in body}
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    match body.get("options"):
        case dict(given):
            options |= given
    body["options"] = options
    match body:
        case {"reasoning": {"effort": str(effort)}} | {"reasoning_effort": str(effort)}:
            body.setdefault("think", _THINK.get(effort, effort))
    match body.get("response_format"):
        case {"type": "json_object"}:
            body["format"] = "json"
        case {"json_schema": {"schema": schema}}:
            body["format"] = schema
    theirs = ("reasoning", "reasoning_effort", "response_format")
    return {name: value for name, value in body.items() if name not in theirs}
