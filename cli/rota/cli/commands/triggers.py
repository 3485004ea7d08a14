"""rota triggers."""

from argparse import Namespace

from rota.calls.triggers import Firing, Trigger
from rota.cli import wording
from rota.cli.arguments import Parser
from rota.cli.connection import connect, note_idle_triggers
from rota.cli.exits import Exit
from rota.cli.output import note, say_records, say_table
from rota_services.errors import Invalid


def triggers_options(parser: Parser) -> None:
    parser.add_argument("team", metavar="TEAM")
    parser.add_argument(
        "trigger", metavar="TRIGGER", nargs="?", help="a name or id: list its last firings"
    )
    switch = parser.add_mutually_exclusive_group()
    switch.add_argument("--on", action="store_true", help="switch the trigger on")
    switch.add_argument("--off", action="store_true", help="switch the trigger off")
    parser.add_json("the list")


def triggers(args: Namespace) -> Exit:
    switches = args.on or args.off
    if switches and not args.trigger:
        raise Invalid("Name the trigger to switch: rota triggers TEAM TRIGGER --off")
    with connect() as client:
        if switches:
            found = [client.triggers.set(args.team, args.trigger, enabled=args.on)]
        elif args.trigger:
            firings = client.triggers.firings(args.team, args.trigger, limit=50)
            return _show_firings(firings, args.json)
        else:
            found = client.triggers.all(args.team)
        note_idle_triggers(client, args.team)
    if args.json:
        say_records(found)
    elif found:
        say_table(("TRIGGER", "TYPE", "ON", "RUNS", "STATE"), map(_row, found))
    else:
        note("No triggers. Write them under `triggers` in the team file.")
    return Exit.OK


def _row(trigger: Trigger) -> tuple[str, ...]:
    config = trigger.config
    source = trigger.hook_path or config.get("cron") or config.get("every") or config.get("pattern")
    upcoming = f"next at {wording.moment(trigger.next_run_at)}" if trigger.next_run_at else "on"
    state = ", ".join(filter(None, (upcoming if trigger.enabled else "off", trigger.error)))
    name = trigger.name or trigger.id
    return name, trigger.source_type, source or "any file", str(trigger.run_count), state


def _show_firings(firings: list[Firing], as_json: bool) -> Exit:
    if as_json:
        say_records(firings)
    elif firings:
        rows = (
            (wording.moment(f.created_at), f.outcome, f.run_id or f.detail or "") for f in firings
        )
        say_table(("WHEN", "OUTCOME", "RUN OR REASON"), rows)
    else:
        note("It has not fired lately.")
    return Exit.OK
