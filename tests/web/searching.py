"""What a `Site` answers when it stands in for Brave, or for a provider that searches."""

import json
from urllib.request import ProxyHandler, Request, build_opener

from pydantic import TypeAdapter

from tests.support.teams import in_order
from tests.web.site import Answer

JSON = "application/json"
BRAVE = "/res/v1/web/search"


def provide(service, model, *answers):
    """Answer searches, and pass the member's own calls on to the scripted model."""
    asked, answer = [], in_order(*answers)

    def route(seen):
        body = json.loads(seen.body)
        if not body["stream"]:
            asked.append((seen, body))
            return answer(seen)
        request = Request(model.url + seen.target, seen.body, seen.headers)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return Answer(reply.read(), "text/event-stream")

    service.pages |= dict.fromkeys(("/v1/messages", "/v1/responses", "/v1/chat/completions"), route)
    return asked


def claude_answer(result, *said, searches):
    from anthropic.types import Message

    answer = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "stop_reason": "end_turn",
        "content": [
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": result},
            *said,
        ],
        "usage": {
            "input_tokens": 10_000,
            "output_tokens": 200,
            "server_tool_use": {"web_search_requests": searches, "web_fetch_requests": 0},
        },
    }
    Message.model_validate(answer)
    return Answer(answer, JSON)


def gpt_answer(urls, said):
    from openai.types.responses import ResponseOutputItem

    sources = [{"type": "url", "url": url} for url in urls]
    done = {"id": "x", "status": "completed"}
    output = [
        done | {"type": "web_search_call", "action": {"type": "search", "sources": sources}},
        done | {"type": "message", "role": "assistant", "content": [said]},
    ]
    TypeAdapter(list[ResponseOutputItem]).validate_python(output)
    usage = {"input_tokens": 10_000, "output_tokens": 200}
    return Answer(done | {"output": output, "usage": usage}, JSON)
