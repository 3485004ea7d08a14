"""What a model at Ollama cannot do. Ollama would drop its images unsaid, and refuse its effort."""

import contextlib
import time

import msgspec

from rota_services.errors import Forbidden
from rota_workers.runtimes.model.connections import UNCONNECTED
from rota_workers.runtimes.model.endpoint import Endpoint
from rota_workers.runtimes.model.events import MOST_EVENT_BYTES
from rota_workers.runtimes.model.exchange import Broken, Response

VISION, THINKING = "vision", "thinking"


class _Shown(msgspec.Struct):
    capabilities: set[str]


def lacking(endpoint: Endpoint) -> set[str]:
    """Nothing, if Ollama does not say: the call itself then reports whatever is wrong.

    It is asked each time, since a model can be pulled again under its name.
    """
    chat = endpoint.request(msgspec.json.encode({"model": endpoint.info.name}))
    troubles = (*UNCONNECTED, Forbidden, Broken, msgspec.DecodeError)
    with contextlib.suppress(*troubles), endpoint.connections.open() as line:
        line.sendall(chat.replace(b"/api/chat", b"/api/show", 1))
        response = Response(line)
        deadline = time.monotonic() + endpoint.info.config.connect_seconds
        response.read_head(deadline)
        shown = msgspec.json.decode(response.read_all(deadline, MOST_EVENT_BYTES), type=_Shown)
        return {VISION, THINKING} - shown.capabilities
    return set()
