"""JSON-RPC 2.0: requests, batches, notifications and errors."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import msgspec
import structlog
from msgspec import UNSET, Struct, UnsetType

from rota_services import errors
from rota_services.ceilings import LARGEST_BODY
from rota_services.text import check_depth, storable, storable_json, strict_json

log = structlog.get_logger(__name__)

LARGEST_MESSAGE = LARGEST_BODY
LARGEST_BATCH = 100
LARGEST_BATCH_ANSWER = 64 * 2**20
_LONGEST_ERROR = 2000

encode = msgspec.json.Encoder().encode
RequestId = str | int | float | None


class Code(IntEnum):
    PARSE = -32700
    REQUEST = -32600
    METHOD = -32601
    PARAMS = -32602
    INTERNAL = -32603
    AUTH = -32000
    RATE = -32002
    NOT_FOUND = -32004
    DENIED = -32008


_CODES: dict[type[errors.Refusal], Code] = {
    errors.Invalid: Code.PARAMS,
    errors.NotFound: Code.NOT_FOUND,
    errors.Forbidden: Code.DENIED,
    errors.Unauthenticated: Code.AUTH,
    errors.RateLimited: Code.RATE,
}


class Fault(Exception):
    """An error of the protocol itself, where a `Refusal` is one of the domain."""

    def __init__(self, code: Code, message: str, request_id: RequestId = None) -> None:
        super().__init__(message)
        self.code, self.request_id = code, request_id


class Call(Struct):
    method: str
    params: Any
    id: RequestId | UnsetType  # Unset: a notification.
    place: int = 0  # In its batch.

    def named_params(self) -> dict[str, Any]:
        if not isinstance(self.params, dict):
            raise errors.Invalid("Give params by name, as an object.")
        check_depth(self.params, "Params")
        params: dict[str, Any] = storable_json(self.params)
        return params


class Message(Struct):
    """What one frame or body holds."""

    calls: list[Call | Fault]
    is_batch: bool = False

    def answer(self, run: Callable[[Call], bytes]) -> bytes | None:
        """Runs the calls in order. None: all of them were notifications."""
        answers, room = [], LARGEST_BATCH_ANSWER
        for call in self.calls:
            if answer := _answer(call, run if room > 0 else _refuse_for_room):
                answers.append(answer)
                room -= len(answer)
        if not answers:
            return None
        return b"[%b]" % b",".join(answers) if self.is_batch else answers[0]


def code_of(error: Exception) -> Code:
    if isinstance(error, Fault):
        return error.code
    return next((code for kind, code in _CODES.items() if isinstance(error, kind)), Code.INTERNAL)


def too_large() -> Message:
    limit = LARGEST_MESSAGE // 2**20
    return Message([Fault(Code.REQUEST, f"A request may have {limit} MB at most.")])


def parse(data: str | bytes) -> Message:
    if len(data) > LARGEST_MESSAGE:
        return too_large()
    try:
        value = strict_json(data)
    except RecursionError:
        return Message([Fault(Code.PARSE, "The request is nested too deeply.")])
    except ValueError as error:
        return Message([Fault(Code.PARSE, f"The request is not valid JSON: {error}.")])
    if not isinstance(value, list):
        return Message([_call(value, 0)])
    if not 0 < len(value) <= LARGEST_BATCH:
        return Message([Fault(Code.REQUEST, f"A batch must have 1 to {LARGEST_BATCH} requests.")])
    return Message([_call(item, place) for place, item in enumerate(value)], is_batch=True)


def _refuse_for_room(call: Call) -> bytes:
    limit = LARGEST_BATCH_ANSWER // 2**20
    raise Fault(Code.REQUEST, f"Not run: this batch's results have passed {limit} MB.")


def _call(value: object, place: int) -> Call | Fault:
    if not isinstance(value, dict):
        return Fault(Code.REQUEST, "A request must be an object.")
    request_id, name, params = value.get("id"), value.get("method"), value.get("params")
    if isinstance(request_id, bool | list | dict):
        return Fault(Code.REQUEST, "`id` must be a string, a number or null.")
    request_id = storable_json(request_id)
    if value.get("jsonrpc") != "2.0" or not isinstance(name, str):
        return Fault(Code.REQUEST, 'A request needs "jsonrpc": "2.0" and a `method`.', request_id)
    if not isinstance(params, dict | list | None):
        return Fault(Code.REQUEST, "`params` must be an object.", request_id)
    return Call(storable(name), params or {}, request_id if "id" in value else UNSET, place)


def _answer(call: Call | Fault, run: Callable[[Call], bytes]) -> bytes | None:
    if isinstance(call, Fault):
        return error_answer(call.request_id, call.code, str(call))
    request_id = None if call.id is UNSET else call.id
    try:
        answer = b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (encode(request_id), run(call))
    except Fault as fault:
        answer = error_answer(request_id, fault.code, str(fault))
    except errors.RateLimited as refusal:
        data = {"code": refusal.code, "retry_after_ms": math.ceil(refusal.seconds * 1000)}
        answer = error_answer(request_id, Code.RATE, str(refusal), data=data)
    except errors.Refusal as refusal:
        answer = error_answer(
            request_id, code_of(refusal), str(refusal), data={"code": refusal.code}
        )
    except Exception:
        log.exception("method failed", method=call.method)
        answer = error_answer(
            request_id, Code.INTERNAL, "Rota failed on this call. See the API's log."
        )
    return None if call.id is UNSET else answer


def error_answer(request_id: RequestId, code: int, message: str, **more: object) -> bytes:
    if len(message) > _LONGEST_ERROR:  # It quotes something that the caller sent.
        message = f"{message[:_LONGEST_ERROR]}…"
    error = {"code": code, "message": storable(message), **more}
    return encode({"jsonrpc": "2.0", "id": request_id, "error": error})
