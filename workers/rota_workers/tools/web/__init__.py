"""The `web` tool: search, and pages as text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A child process runs a module of this package, and must start quickly.
    from rota_services.engine.moves import ListTools
    from rota_workers.tools.source import ReadyTool


def open_web(wanted: "ListTools", names: list[str]) -> "list[ReadyTool]":
    from rota_workers.tools.web import fetch, search  # Only for teams that use it.

    searcher = search.searcher_for(wanted.space_id, wanted.default_model)
    fetching = fetch.tool(wanted.space_id, wanted.thread_id, can_search=searcher is not None)
    return [search.tool(wanted, searcher.fee), fetching] if searcher else [fetching]
