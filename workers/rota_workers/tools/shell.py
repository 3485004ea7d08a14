"""`shell`: one command, in the sandbox or else with a person's approval."""

from tempfile import SpooledTemporaryFile
from typing import Annotated, Any

from msgspec import Meta, Struct

from rota_services.engine.moves import ListTools, OutsideTool, ToolOutput
from rota_services.models.calls import Tool
from rota_services.settings import settings
from rota_services.tools.base import typed
from rota_workers.children.running import MOST_BYTES
from rota_workers.commands import run_command
from rota_workers.sandbox import why_no_sandbox
from rota_workers.tools.order import FileUse
from rota_workers.tools.outputs import shown_in_part
from rota_workers.tools.source import ReadyTool

USUAL_SECONDS, MOST_SECONDS = 120, 3600
_SCHEMA = {
    "type": "object",
    "properties": {
        "command": {"type": "string"},
        "timeout": {
            "type": "number",
            "description": f"Seconds. Default {USUAL_SECONDS}, at most {MOST_SECONDS}.",
        },
    },
    "required": ["command"],
}


class Arguments(Struct):
    command: str
    timeout: Annotated[float, Meta(gt=0, le=MOST_SECONDS)] | None = None


def open_shell(wanted: ListTools, names: list[str]) -> list[ReadyTool]:
    unconfined = why_no_sandbox() is not None

    def run(given: dict[str, Any], call_id: str) -> ToolOutput:
        arguments = typed(given, Arguments)
        seconds = arguments.timeout or USUAL_SECONDS
        with SpooledTemporaryFile(MOST_BYTES) as copy:
            output = run_command(wanted, arguments.command, seconds, approved=unconfined, copy=copy)
            if copy.tell() <= MOST_BYTES:
                return output
            copy.seek(0)
            return shown_in_part(output, wanted, call_id, copy)

    offer = Tool("shell", _description(wanted, unconfined), _SCHEMA)
    warning = (
        f"There is no sandbox on {settings().machine}: the command will run with all the rights "
        "of the worker's user, and can reach its files, its keys and the network."
    )
    tool = OutsideTool(offer, needs_approval=unconfined, warning=warning if unconfined else "")
    return [ReadyTool(tool, run, lambda _: FileUse.COMMAND)]


def _description(wanted: ListTools, unconfined: bool) -> str:
    copy = "a copy of the team's files (files are kept; links, caches and environments are not)"
    where = "your folder" if wanted.folder else copy
    if unconfined:
        terms = "A person must allow each command."
    else:
        network = "" if wanted.profile.network else " There is no network."
        secrets = " and .env files" if wanted.folder and not wanted.profile.env_files else ""
        terms = f"Other files{secrets} are hidden, and `mktemp` files last one command.{network}"
    return (
        f"Run a bash command in {where}. Each call is a new shell with no input, and what it "
        f"leaves running is ended. Calls in one reply run at the same time. {terms}"
    )
