"""Health, nodes and the server's description of itself."""

from rota_api.backend import backend
from rota_api.endpoints import endpoint
from rota_services.actors import Actor
from rota_services.cluster import presence
from rota_services.cluster.readiness import check_ready
from rota_services.db.tx import Tx
from rota_services.errors import Unavailable
from rota_services.policy.granting import read_rules
from rota_services.process import VERSION
from rota_services.views import View, milliseconds


class NodeView(View):
    node_id: str
    display_name: str
    status: presence.Presence
    last_seen: int
    host: str | None
    pid: int | None
    labels: tuple[str, ...]
    load: int
    capacity: int
    version: str


class ServerView(View):
    version: str
    default_model: str | None
    small_model: bool


@endpoint("GET /healthz")
def health() -> str:
    """Whether the process serves."""
    return "ok"


@endpoint("GET /readyz")
def readiness(tx: Tx) -> str:
    """Whether the process can accept work."""
    if backend().hub.closed:
        raise Unavailable("This process is shutting down.")
    check_ready(tx)
    return "ready"


@endpoint("GET /api/nodes")
def list_nodes(tx: Tx, actor: Actor) -> list[NodeView]:
    """List worker nodes. Only the operator sees where they run."""
    return [
        NodeView(
            node_id=node.id,
            display_name=presence.name_of(node),
            status=status,
            last_seen=milliseconds(node.seen_at),
            host=node.host or None,
            pid=node.pid or None,
            labels=node.labels,
            load=node.load,
            capacity=node.capacity,
            version=node.version,
        )
        for node, status in presence.list_nodes(tx, actor)
    ]


@endpoint("GET /api/server")
def describe_server(tx: Tx, actor: Actor) -> ServerView:
    """The server's version, and the space's default model."""
    rules = read_rules(tx, actor, None)
    return ServerView(
        version=VERSION, default_model=rules.default_model, small_model=rules.default_is_small
    )
