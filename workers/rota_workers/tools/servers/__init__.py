"""The team file's tool servers. Only this module is loaded until a member uses one."""

from typing import TYPE_CHECKING

from rota_workers.importing import import_in_thread

if TYPE_CHECKING:  # A child process runs a module of this package, and must start quickly.
    from rota_services.engine.moves import ListTools
    from rota_workers.tools.source import ReadyTool

CALL_ID = "rota/callId"  # Its key in the `_meta` of each call.


def open_servers(wanted: "ListTools", names: list[str]) -> "list[ReadyTool]":
    import_in_thread(f"{__name__}.offers")
    from rota_workers.tools.servers.offers import ready_tools

    return ready_tools(wanted, names)
