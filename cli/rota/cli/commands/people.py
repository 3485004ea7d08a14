"""rota people and roles."""

from argparse import BooleanOptionalAction, Namespace

from rota.calls.access import Access, Grant, Person
from rota.calls.base import Blocking
from rota.cli.arguments import Parser
from rota.cli.connection import connect
from rota.cli.exits import Exit
from rota.cli.output import note, say, say_records, say_table

_PEOPLE_ACTIONS = {
    "list": "",
    **dict.fromkeys(("add", "set", "disable", "enable", "remove"), "EMAIL"),
}
_ROLE_ACTIONS = {"list": "", "give": "WHO ROLE", "take": "WHO"}


def people_options(parser: Parser) -> None:
    parser.add_actions(_PEOPLE_ACTIONS)
    parser.add_argument("--name", help="for `add` and `set`")
    parser.add_argument("--operator", action=BooleanOptionalAction, help="for `add` and `set`")
    parser.add_json("the answer")


def people(args: Namespace) -> Exit:
    with connect() as client:
        found = client.access.people() if args.action == "list" else _change(client.access, args)
    if args.json:
        say_records(found)
    elif isinstance(found, Person) and args.action == "remove":
        say(f"Removed {found.name}, with their roles and tokens.")
    else:
        rows = map(_person_row, found if isinstance(found, list) else [found])
        say_table(("ID", "NAME", "EMAIL", "STANDING", "GROUPS"), rows)
    return Exit.OK


def _change(access: Access[Blocking], args: Namespace) -> Person:
    (who,) = args.words
    if args.action == "add":
        return access.add_person(who, args.name, operator=bool(args.operator))
    if args.action == "remove":
        return access.remove_person(who)
    disabled = {"disable": True, "enable": False}.get(args.action)
    return access.change_person(who, name=args.name, operator=args.operator, disabled=disabled)


def _person_row(person: Person) -> tuple[str, ...]:
    standing = "disabled" if person.disabled else "operator" if person.operator else "-"
    return person.id, person.name, person.email or "-", standing, ", ".join(person.groups)


def roles_options(parser: Parser) -> None:
    parser.add_actions(_ROLE_ACTIONS)
    parser.epilog = "WHO is an email address. ROLE is viewer, runner, member or admin."
    parser.add_argument("--group", action="store_true", help="WHO is a group at sign-in")
    parser.add_json("the answer")


def roles(args: Namespace) -> Exit:
    holder = {"group" if args.group else "person": who for who in args.words[:1]}
    with connect() as client:
        found: Grant | list[Grant]
        if args.action == "give":
            found = client.access.give_role(args.words[1], **holder)
            for warning in found.warnings:
                note(warning)
        elif args.action == "take":
            found = client.access.take_role(**holder)
        else:
            found = client.access.roles()
    if args.json:
        say_records(found)
    elif isinstance(found, list):
        say_table(("ROLE", "WHO"), ((grant.role, _holder(grant)) for grant in found))
    else:
        when = "now" if args.action == "give" else "no longer"
        say(f"{_holder(found)} {when} has the role {found.role}.")
    return Exit.OK


def _holder(grant: Grant) -> str:
    return (
        f"group {grant.group}"
        if grant.group
        else f"{grant.name} ({grant.email or grant.person_id})"
    )
