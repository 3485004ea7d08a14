"""rota team gate, budget, drive and cancel, which are a person's."""

from argparse import Namespace

from rota.cli.arguments import Parser
from rota.cli.exits import Exit
from rota.cli.team import options
from rota.cli.team.printing import cell, dollars, show
from rota.cli.team.sending import send_work


def gate_approve_options(parser: Parser) -> None:
    options.add_names(parser, "team", "item")
    options.add_expect(parser, required=True)
    parser.add_argument("--usd", type=options.amount, help="the item's new total budget")
    parser.add_argument("--note", help="your words to the lead; a redirect needs them")


gate_redirect_options = gate_approve_options


def gate_approve(args: Namespace) -> Exit:
    return _decide(args, "approve")


def gate_redirect(args: Namespace) -> Exit:
    return _decide(args, "redirect")


def budget_options(parser: Parser) -> None:
    options.add_names(parser, "team", "item")
    parser.add_argument("usd", metavar="USD", type=options.amount, help="the new total")
    options.add_expect(parser, required=True)


def budget(args: Namespace) -> Exit:
    item = send_work("budget", team=args.team, item=args.item, usd=args.usd, expect=args.expect)
    total, spent = (dollars(item["budget"][key]) for key in ("usd", "spentUsd"))
    return show(args, item, f"{item['id']}'s budget is now {total} (spent {spent})")


def drive_options(parser: Parser) -> None:
    options.add_names(parser, "team", "item")
    parser.add_argument("--note", help="what to tell the lead")


def drive(args: Namespace) -> Exit:
    run = send_work("drive", team=args.team, item=args.item, note=args.note)
    return show(args, run, f"the lead has {args.item}; follow it: rota watch {run['runId']}")


def cancel_options(parser: Parser) -> None:
    options.add_names(parser, "team", "item")


def cancel(args: Namespace) -> Exit:
    item = send_work("cancel", team=args.team, item=args.item)
    return show(args, item, f"cancelled {item['id']}; its branches stay")


def _decide(args: Namespace, verdict: str) -> Exit:
    fields = {"verdict": verdict, "expect": args.expect, "usd": args.usd, "note": args.note}
    item = send_work("gate", team=args.team, item=args.item, **fields)
    gate, now = item["gate"], f"{item['stage']}/{item['status']} with {cell(item['owner'])}"
    return show(args, item, f"{gate['name']} gate {gate['state']} on {item['id']}: now {now}")
