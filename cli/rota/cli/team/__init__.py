"""`rota team`. Agents call it constantly, so only the chosen command's module is imported."""

import atexit
import gc
import importlib

from rota.cli import Command, perform
from rota.cli.arguments import Parser
from rota.cli.exits import Exit
from rota.cli.output import note
from rota.errors import RotaError
from rota_services.errors import Invalid, Refusal

# Each command's module in this package, and what it does. For `session ensure`, the module has
# `session_ensure(args) -> Exit` and perhaps `session_ensure_options(parser)`.
# A name that Python has a use for ends in `_`, as `list_` does.
COMMANDS = {
    "list": ("reading", "List the teams, with their open items and pending gates (the default)"),
    "status": ("reading", "Show what each member is doing, and what waits for a person"),
    "roster": ("reading", "List a team's members"),
    "board": ("reading", "List a team's items"),
    "item": ("reading", "Print one item as JSON"),
    "tail": ("reading", "Print the last posts"),
    "post": ("working", "Say something in the team's channel"),
    "put": ("working", "As the lead, make or change an item, or open its gate"),
    "dispatch": ("seats", "As the lead, set a member to work on an item"),
    "wait": ("seats", "Wait for a member's run on an item to end"),
    "stop": ("seats", "Stop a member's run on an item, and hold its commits"),
    "merge": ("working", "As the lead, take a member's held commits into the item's trunk"),
    "gate approve": ("deciding", "Let an item through its pending gate"),
    "gate redirect": ("deciding", "Send an item back to its lead, with a note"),
    "budget": ("deciding", "Give an item a new total budget"),
    "drive": ("deciding", "Have a built-in lead take an item up"),
    "cancel": ("deciding", "Give an item up, with its gate and its seats"),
    "pause": ("staffing", "Stop new dispatches of a team or a member"),
    "resume": ("staffing", "Allow them again"),
    "set": ("staffing", "Change a member's provider, model or effort"),
    "member add": ("staffing", "Seat an agent in a team"),
    "member remove": ("staffing", "Take a member off a team"),
    "init": ("staffing", "Make an example team, and offer you its lead's seat"),
    "import": ("folders", "Make teams from their folders: TEAM.md, board, channel and runs"),
    "export": ("folders", "Write teams as such folders"),
    "skill": ("skill", "Print or install the skill that teaches a coding CLI to lead"),
    "contacts": ("contacts", "List a repository's seats, their roles and their sessions"),
    "enable": ("contacts", "Give this repository its seats, and offer you the lead's"),
    "disable": ("contacts", "Switch this repository's seats off, and keep everything"),
    "roles list": ("contacts", "List every revision of the roles"),
    "roles sync": ("contacts", "Record the edits in docs/roles as new revisions"),
    "reviewer register": ("contacts", "Vouch for the independent reviewer"),
    "session ensure": ("sessions", "Prepare a seat's session, without starting work"),
    "session offer": ("sessions", "Offer a team's lead seat to this conversation"),
    "session acknowledge": ("sessions", "Bind this conversation to the lead's seat"),
    "session release": ("sessions", "Free the lead's seat, and revoke its token"),
}
_USAGE_CODES = ("INVALID", "TOO_LARGE")


def main(argv: list[str]) -> int:
    # Imports and a large board make many objects and no garbage, and the process soon ends.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        return _dispatch(argv)
    except (RotaError, Refusal) as error:
        if is_usage(error):
            note(f"team: {error}")
            return Exit.BAD_INPUT
        note(f"team: refused: {error}")
        return Exit.FAILED


def is_usage(error: RotaError | Refusal) -> bool:
    return error.code in _USAGE_CODES


def prepare(name: str, parser: Parser) -> Command:
    """Gives the parser the command's options."""
    module = importlib.import_module(f"rota.cli.team.{COMMANDS[name][0]}")
    function = name.replace(" ", "_")
    if add_options := getattr(module, f"{function}_options", None):
        add_options(parser)
    parser.add_space()
    command: Command = getattr(module, f"{function}_", None) or getattr(module, function)
    return command


def _dispatch(argv: list[str]) -> int:
    leading: list[str] = []  # Options that every command takes may also come before its name.
    while argv and argv[0] in ("--json", "--space"):
        words = 1 if argv[0] == "--json" else 2
        leading, argv = leading + argv[:words], argv[words:]
    argv = argv or ["list"]
    name = next((name for name in COMMANDS if argv[: name.count(" ") + 1] == name.split()), None)
    if name is None:
        if argv[0] == "help" or {"-h", "--help"} & set(argv):
            print(_overview())
            raise SystemExit(Exit.OK)  # As a parser does after its help.
        raise Invalid(_unknown_command(argv[0]))
    about = f"{COMMANDS[name][1]}."
    parser = Parser(prog=f"rota team {name}", description=about, allow_abbrev=False)
    command = prepare(name, parser)
    return perform(command, parser.read(leading + argv[len(name.split()) :]))


def _overview() -> str:
    width = max(map(len, COMMANDS)) + 2
    commands = "\n".join(f"  {name:<{width}}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        f"usage: rota team COMMAND [options]\n\ncommands:\n{commands}\n\n"
        "Exit status: 0 done, 1 refused, 2 bad usage, 3 the run ended badly."
    )


def _unknown_command(word: str) -> str:
    from difflib import get_close_matches

    if group := [name for name in COMMANDS if name.startswith(f"{word} ")]:
        return f"Write one of: {', '.join(f'rota team {name}' for name in group)}."
    nearest = get_close_matches(word, COMMANDS, n=1)
    advice = f"Did you mean `rota team {nearest[0]}`?" if nearest else "See `rota team --help`."
    return f"There is no command {word!r}. {advice}"
