"""Coding CLIs, over the Agent Client Protocol. Only this module is loaded until one is used."""

from typing import TYPE_CHECKING

from rota_workers.importing import import_in_thread

if TYPE_CHECKING:
    from rota_workers.runtimes.acp.member import CliMember


def load_cli_member() -> "type[CliMember]":
    import_in_thread(f"{__name__}.member")
    from rota_workers.runtimes.acp.member import CliMember

    return CliMember
