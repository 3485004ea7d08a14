"""A chat completion request, and the run that it asks for."""

import base64
import itertools
import mimetypes
import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from rota_api.openai.failures import TooLong
from rota_api.shapes import LONGEST_PROSE, CapInput, Reference, cap_of
from rota_services.actors import Actor
from rota_services.errors import Invalid
from rota_services.files import uploads
from rota_services.runs.starting import Order

_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")
_INSTRUCTING = ("system", "developer")


class ChatImage(Struct):
    url: str


class ChatFile(Struct):
    filename: Annotated[str, Meta(max_length=255)] = ""
    file_data: str = ""


class ChatPart(Struct):
    type: Literal["text", "refusal", "image_url", "file"]
    text: str = ""
    image_url: ChatImage | None = None
    file: ChatFile | None = None


class ChatMessage(Struct):
    role: Literal["user", "system", "developer", "assistant", "tool"]
    content: str | list[ChatPart] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


class ChatSchema(Struct):
    schema: dict[str, Any] | None = None


class ChatFormat(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: ChatSchema | None = None

    def output_schema(self) -> dict[str, Any] | None:
        given = self.json_schema.schema if self.json_schema else None
        return None if self.type == "text" else given or {"type": "object"}


class ChatStreamOptions(Struct):
    include_usage: bool | None = None


class ChatRequest(Struct, kw_only=True):
    """Settings for one model call, such as `temperature`, are ignored: members have their own."""

    model: Reference
    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    stream: bool | None = None
    stream_options: ChatStreamOptions | None = None
    response_format: ChatFormat | None = None
    metadata: dict[str, str] | None = None
    budget: CapInput | None = None
    n: int | None = None
    tool_choice: str | dict[str, Any] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Meta(ge=1)] | None = None

    @property
    def most_tokens(self) -> int | None:
        """Of the reply. It is no limit on what the team spends."""
        return min(filter(None, (self.max_tokens, self.max_completion_tokens)), default=None)


def order_of(actor: Actor, asked: ChatRequest) -> Order:
    if asked.n not in (None, 1):
        raise Invalid("A run gives one result, so `n` must be 1.")
    if asked.tool_choice not in (None, "auto", "none"):
        raise Invalid("A team uses its own tools, and never calls yours. Leave out `tool_choice`.")
    return Order(
        goal=_goal(asked.messages),
        files=uploads.prepare(actor, _named_apart(_files(asked.messages))),
        output_schema=asked.response_format.output_schema() if asked.response_format else None,
        labels=asked.metadata or {},
        budget=cap_of(asked.budget),
    )


def _goal(messages: list[ChatMessage]) -> str:
    """The last message comes first, since lists of runs show how a goal begins."""
    said = [message for message in messages if message.role not in _INSTRUCTING]
    if not said or said[-1].role != "user":
        raise Invalid("The last message must be the user's.")
    instructions = [each.text for each in messages if each.role in _INSTRUCTING and each.text]
    earlier = [f"<{each.role}>\n{each.text}\n</{each.role}>" for each in said[:-1] if each.text]
    parts = [said[-1].text]
    if instructions:
        parts += ["The caller's instructions:", *instructions]
    if earlier:
        parts += ["The conversation before this request, oldest first:", *earlier]
    goal = "\n\n".join(parts)
    if len(goal) > LONGEST_PROSE:
        raise TooLong(
            f"The messages may have {LONGEST_PROSE:,} characters. Send the rest as files."
        )
    return goal


def _named_apart(files: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """A conversation may repeat a file, or have two of one name."""
    named: dict[str, bytes] = {}
    for given, data in files:
        stem, suffix = posixpath.splitext(given)
        names = itertools.chain([given], (f"{stem}-{n}{suffix}" for n in itertools.count(2)))
        name = next(name for name in names if named.get(name, data) == data)
        if name not in named:
            named[name] = data
            yield name, data


def _files(messages: list[ChatMessage]) -> Iterator[tuple[str, bytes]]:
    parts = (part for each in messages if isinstance(each.content, list) for part in each.content)
    attached = (part for part in parts if part.type in ("image_url", "file"))
    for number, part in enumerate(attached, 1):
        file = part.file or ChatFile()
        url = part.image_url.url if part.image_url else file.file_data
        if not (found := _DATA_URL.match(url)):
            raise Invalid("Send each image or file as a base64 `data:` URL. Rota fetches none.")
        name = file.filename or f"attachment-{number}{mimetypes.guess_extension(found[1]) or ''}"
        try:
            yield name, base64.b64decode(url[found.end() :], validate=True)
        except ValueError:
            raise Invalid(f"The data of {name} is not valid base64.") from None
