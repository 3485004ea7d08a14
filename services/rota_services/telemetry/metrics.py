"""What is counted. `docs/operations/monitoring.md` describes each."""

from rota_services.telemetry import spend
from rota_services.telemetry.tally import Counter, Histogram

_ENDINGS = (("completed",), ("failed",), ("cancelled",))
_QUICK = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

RUNS_STARTED = Counter("rota_runs_started_total", "Runs that have started.", known=((),))
RUNS = Counter("rota_runs_total", "Runs that have ended.", "status", known=_ENDINGS)
TURNS = Counter("rota_turns_total", "Turns that have ended.", "status", known=_ENDINGS)
QUEUE_WAIT = Histogram(
    "rota_queue_wait_seconds",
    "From a turn's creation until a worker first takes it.",
    bounds=(*_QUICK, 30, 60, 300),
)
MODEL_CALLS = Counter("rota_model_calls_total", "Model calls, by outcome.", "model", "outcome")
MODEL_LATENCY = Histogram(
    "rota_model_call_seconds",
    "From a model call's start to the end of its reply.",
    "model",
    bounds=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640),
)
TOOL_CALLS = Counter(
    "rota_tool_calls_total", "Tool calls, by outcome.", "outcome", known=(("ok",), ("error",))
)
USD = Counter(spend.USD, "US dollars charged for model calls.", "space", "team", "model")
TOKENS = Counter(spend.TOKENS, "Tokens charged for model calls.", "model", "direction")
REQUESTS = Counter("rota_http_requests_total", "Requests to the API.", "route", "status")
REQUEST_LATENCY = Histogram(
    "rota_http_request_seconds",
    "Until the answer begins, for requests that do not wait.",
    "route",
    bounds=_QUICK,
)
RPC_CALLS = Counter("rota_rpc_calls_total", "JSON-RPC calls, by outcome.", "method", "outcome")
RPC_LATENCY = Histogram("rota_rpc_call_seconds", "A JSON-RPC call.", "method", bounds=_QUICK)

COUNTERS = (RUNS_STARTED, RUNS, TURNS, MODEL_CALLS, TOOL_CALLS, USD, TOKENS, REQUESTS, RPC_CALLS)
HISTOGRAMS = (QUEUE_WAIT, MODEL_LATENCY, REQUEST_LATENCY, RPC_LATENCY)
