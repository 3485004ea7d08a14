"""Reads a request of each API into a Call, and refuses what the real servers refuse."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rota.testing.model_server.script import Call, Json
from rota.testing.model_server.streams import seal

COMMON = "model stream tools tool_choice temperature top_p metadata service_tier"
OPENAI = f"{COMMON} store stream_options parallel_tool_calls prompt_cache_key user"
CHAT = f"{OPENAI} messages max_tokens max_completion_tokens reasoning_effort seed stop"
RESPONSES = f"{OPENAI} input instructions max_output_tokens include reasoning text"
ANTHROPIC = f"{COMMON} messages system max_tokens thinking cache_control output_config"
OLLAMA = "model stream tools messages options think format keep_alive truncate shift"
BLOCK_FIELDS = {
    "text": "type text cache_control",
    "image": "type source cache_control",
    "tool_use": "type id name input cache_control",
    "tool_result": "type tool_use_id content is_error cache_control",
    "thinking": "type thinking signature",
    "redacted_thinking": "type data",
}
IMAGE_PARTS = ("image", "image_url", "input_image")
IMAGE_STARTS = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}

Content = str | list[Json]
Echoes = dict[str, tuple[str, str | None]]  # The context and reasoning sent back, by tool call.


class Refused(Exception):
    def __init__(self, complaint: str, status: int = 400) -> None:
        super().__init__(complaint)
        self.status = status


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Refused(complaint)


def read_call(api: str, data: bytes, reasoned: Mapping[tuple[str, str, str], str]) -> Call:
    """`reasoned` holds the reasoning that was sent with a tool call, by model, id and context."""
    try:
        body = json.loads(data.decode())
        json.dumps(body, ensure_ascii=False).encode()  # Fails on a lone surrogate.
        call, echoes = READERS[api](body)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refused(f"malformed request: {error!r}") from None
    require(isinstance(call.max_tokens, int) and call.max_tokens > 0, "no output limit")
    require(call.messages, "no messages")
    require(len(set(call.tools)) == len(call.tools), "tool names must be unique")
    used = [each for message in call.messages for each in message["tool_calls"]]
    for name in call.tools + [each["name"] for each in used]:
        require(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name), f"invalid tool name {name!r}")
    require(len({each["id"] for each in used}) == len(used), "tool call ids must be unique")
    for each in used:
        require(re.fullmatch(r"[A-Za-z0-9_-]{1,40}", each["id"]), f"invalid id {each['id']!r}")
        require(isinstance(each["arguments"], dict), "tool arguments must be an object")
        context, echo = echoes[each["id"]]
        wanted = reasoned.get((call.model, each["id"], context))
        require(wanted in (None, echo), "the reasoning must be passed back")
    check_pairing(call.messages)
    return call


def check_pairing(messages: list[Json]) -> None:
    unanswered: set[str] = set()
    for each in messages:
        if each["role"] == "tool":
            require(each["call_id"] in unanswered, "a tool result answers no open tool call")
            unanswered.remove(each["call_id"])
        else:
            require(not unanswered, "each tool call must be followed by its result")
            unanswered = {call["id"] for call in each["tool_calls"]}
    require(not unanswered, "each tool call must be followed by its result")


def only(fields: str, value: Json) -> None:
    unknown = value.keys() - set(fields.split())
    require(not unknown, f"unknown fields: {sorted(unknown)}")


def message(
    role: str, text: str = "", call_id: str | None = None, images: Sequence[bytes] = ()
) -> Json:
    require(role in ("user", "assistant", "tool"), f"unexpected role {role!r}")
    shown = {"images": images} if images else {}
    return {"role": role, "text": text, "tool_calls": [], "call_id": call_id, **shown}


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] not in IMAGE_PARTS)


def images_of(content: Content, kind: str) -> list[bytes]:
    parts = [] if isinstance(content, str) else [p for p in content if p["type"] in IMAGE_PARTS]
    require(all(part["type"] == kind for part in parts), f"an image must have the type {kind}")
    return [image_in(part) for part in parts]


def image_in(part: Json) -> bytes:
    if source := part.get("source"):
        require(source["type"] == "base64", "an image's source must be base64")
        media_type, encoded = source["media_type"], source["data"]
    else:
        url = part["image_url"]["url"] if part["type"] == "image_url" else part["image_url"]
        if not (found := re.fullmatch(r"data:(.+);base64,(.+)", url)):
            raise Refused("an image must be a base64 data URL")
        media_type, encoded = found.groups()
    data = base64.b64decode(encoded, validate=True)
    require(data.startswith(IMAGE_STARTS[media_type]), "the image does not match its media type")
    require(len(encoded) <= 5 * 2**20, "an image may have 5 MB at most")
    return data


def tool_call(call_id: str, name: str, arguments: object) -> Json:
    return {"id": call_id, "name": name, "arguments": arguments}


def offered(body: Json, names: list[str]) -> list[str]:
    require(body.get("tools") != [], "tools must not be empty")
    require("tool_choice" not in body or names, "tool_choice needs tools")
    return [] if body.get("tool_choice") in ("none", {"type": "none"}) else names


def read_chat(body: Any) -> tuple[Call, Echoes]:
    only(CHAT, body)
    if re.match(r"o\d|gpt-[5-9]", body["model"]):
        require("max_tokens" not in body, "use max_completion_tokens with this model")
        require("temperature" not in body, "this model does not support temperature")
    system = ""
    messages: list[Json] = []
    echoes: Echoes = {}
    for index, each in enumerate(body["messages"]):
        only(
            "role content tool_calls tool_call_id reasoning_content reasoning reasoning_details",
            each,
        )
        if each["role"] in ("system", "developer"):
            require(index == 0, "the system message must come first")
            system = text_of(each["content"])
            continue
        calls = each.get("tool_calls")
        require(calls != [], "tool_calls must not be empty")
        text = text_of(each.get("content") or "")
        require(text or calls or each["role"] == "tool", "a message must not be empty")
        # Many chat templates insist that the roles alternate.
        repeats = messages and messages[-1]["role"] == each["role"] != "tool"
        require(not repeats, "roles must alternate")
        images = images_of(each.get("content") or "", "image_url")
        require(not images or each["role"] == "user", "only the user's messages may have images")
        messages.append(message(each["role"], text, each.get("tool_call_id"), images))
        for call in calls or ():
            only("id type function extra_content", call)
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            messages[-1]["tool_calls"].append(tool_call(call["id"], name, arguments))
            echoes[call["id"]] = "", each.get("reasoning_content")
    tools = offered(body, [tool["function"]["name"] for tool in body.get("tools", ())])
    limit = body.get("max_completion_tokens", body.get("max_tokens"))
    return Call("chat", body["model"], system, messages, tools, limit, body), echoes


def read_anthropic(body: Any) -> tuple[Call, Echoes]:
    only(ANTHROPIC, body)
    require(0 <= body.get("temperature", 0) <= 1, "temperature must be between 0 and 1")
    system, declared = blocks_of(body.get("system", [])), body.get("tools", [])
    tools, limit = offered(body, [tool["name"] for tool in declared]), body.get("max_tokens")
    messages: list[Json] = []
    blocks: list[Json] = []
    echoes: Echoes = {}
    call = Call("anthropic", body["model"], text_of(system), messages, tools, limit, body)
    for each in body["messages"]:
        only("role content", each)
        content = blocks_of(each["content"])
        require(content, "a message must not be empty")
        blocks += content
        messages += read_blocks(each["role"], content, echoes, call.context)
    require(not messages or messages[0]["role"] == "user", "the first message must be the user's")
    require(not messages or messages[-1]["role"] != "assistant", "prefill is not supported")
    marked = sum("cache_control" in each for each in [body, *system, *declared, *blocks])
    require(marked <= 4, "at most 4 blocks may have cache_control")
    uses_tools = any(block["type"] == "tool_use" for block in blocks)
    require(declared or not uses_tools, "requests with tool_use blocks must define tools")
    for tool in declared:
        only("name description input_schema cache_control", tool)
        require(tool["input_schema"]["type"] == "object", "input_schema must be an object")
    return call, echoes


def blocks_of(content: Content) -> list[Json]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for block in blocks:
        only(BLOCK_FIELDS[block["type"]], block)
        require(block["type"] != "text" or block["text"].strip(), "text blocks must not be blank")
    return blocks


def read_blocks(role: str, blocks: list[Json], echoes: Echoes, context: str) -> list[Json]:
    results, own, thinking = [], message(role, images=images_of(blocks, "image")), None
    for block in blocks:
        if block["type"] == "text":
            own["text"] += ("\n\n" if own["text"] else "") + block["text"]
        elif block["type"] == "thinking":
            thinking = block["thinking"]
            signed = block["signature"] == seal(context + thinking)
            require(signed, "a thinking block, or what came before it, has changed")
        elif block["type"] == "tool_use":
            own["tool_calls"].append(tool_call(block["id"], block["name"], block["input"]))
            echoes[block["id"]] = context, thinking
        elif block["type"] == "tool_result":
            require(not own["text"], "tool results must come first in their message")
            text = text_of(block.get("content", ""))
            require(text or not block.get("is_error"), "an error result must not be empty")
            images = images_of(block.get("content", ""), "image")
            require(not (images and block.get("is_error")), "an error result must be text")
            results.append(message("tool", text, block["tool_use_id"], images))
    return [*results, own] if own["text"] or own["tool_calls"] else results


def read_responses(body: Any) -> tuple[Call, Echoes]:
    only(RESPONSES, body)
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
    given = body["input"]
    items: list[Json] = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages: list[Json] = []
    echoes: Echoes = {}
    reasoning = None
    for item, following in zip(items, [*items[1:], {}], strict=False):
        kind = item.get("type", "message")
        if kind == "reasoning":
            only("type id summary content encrypted_content", item)
            reasoning = text_of(item["summary"])
            require(item.get("encrypted_content") == seal(reasoning), "reasoning item not found")
            followed = following.get("type") in ("function_call", "reasoning")
            followed = followed or following.get("role") == "assistant"
            require(followed, "a reasoning item lacks its required following item")
        elif kind == "function_call":
            only("type id call_id name arguments status", item)
            if not messages or messages[-1]["role"] != "assistant":
                messages.append(message("assistant"))
            call = tool_call(item["call_id"], item["name"], json.loads(item["arguments"]))
            messages[-1]["tool_calls"].append(call)
            echoes[item["call_id"]] = "", reasoning
        elif kind == "function_call_output":
            only("type call_id output", item)
            images = images_of(item["output"], "input_image")
            messages.append(message("tool", text_of(item["output"]), item["call_id"], images))
            reasoning = None
        else:
            only("type id role content status phase", item)
            images = images_of(item["content"], "input_image")
            messages.append(message(item["role"], text_of(item["content"]), images=images))
    tools = offered(body, [tool["name"] for tool in body.get("tools", ())])
    system, limit = body.get("instructions") or "", body.get("max_output_tokens")
    return Call("responses", body["model"], system, messages, tools, limit, body), echoes


def read_ollama(body: Any) -> tuple[Call, Echoes]:
    only(OLLAMA, body)
    system = ""
    messages: list[Json] = []
    echoes: Echoes = {}
    for each in body["messages"]:
        only("role content thinking images tool_calls tool_call_id tool_name", each)
        require(isinstance(each["content"], str), "content must be a string")
        if each["role"] == "system":
            system = each["content"]
            continue
        images = [base64.b64decode(image, validate=True) for image in each.get("images", ())]
        messages.append(message(each["role"], each["content"], each.get("tool_call_id"), images))
        for call in each.get("tool_calls", ()):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            messages[-1]["tool_calls"].append(tool_call(call["id"], name, arguments))
            echoes[call["id"]] = "", each.get("thinking")
    tools = offered(body, [tool["function"]["name"] for tool in body.get("tools", ())])
    limit = body["options"].get("num_predict")
    return Call("ollama", body["model"], system, messages, tools, limit, body), echoes


READERS = {
    "chat": read_chat,
    "anthropic": read_anthropic,
    "responses": read_responses,
    "ollama": read_ollama,
}
