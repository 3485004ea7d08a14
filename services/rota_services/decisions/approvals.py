"""Which of a member's tools its `approve` covers, so that a person must allow each call."""

from msgspec.structs import replace

from rota_services.engine.moves import ListTools, OutsideTool
from rota_services.errors import Invalid


def with_approvals(tools: tuple[OutsideTool, ...], wanted: ListTools) -> tuple[OutsideTool, ...]:
    """A name from `tools` stands for every tool that it brings."""
    asking: set[str] = set()
    for name in wanted.profile.approve:
        prefix = f"{name}__" if name in wanted.servers else f"{name}_"
        offered = (tool.offer.name for tool in tools)
        found = {
            n for n in offered if n == name or (name in wanted.granted and n.startswith(prefix))
        }
        if not found:  # A typing mistake must not let a tool run unasked.
            raise Invalid(f"The `approve` of {wanted.member} names {name}, a tool that it lacks.")
        asking |= found
    return tuple(replace(t, needs_approval=True) if t.offer.name in asking else t for t in tools)
