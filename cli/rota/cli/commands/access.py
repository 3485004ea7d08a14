"""rota whoami, spaces, tokens and audit."""

from argparse import Namespace

from rota import Client
from rota.calls.access import AuditEntry, Token
from rota.cli import arguments, ids, wording
from rota.cli.arguments import Parser
from rota.cli.connection import connect
from rota.cli.exits import Exit
from rota.cli.output import note, say, say_records, say_table

_ROLES = ("viewer", "runner", "member", "admin", "operator")
_TOKEN_ACTIONS = {"list": "", "add": "NAME", "revoke": "ID"}


def whoami_options(parser: Parser) -> None:
    parser.add_json("the answer")


def whoami(args: Namespace) -> Exit:
    with connect() as client:
        me = client.access.whoami()
    if args.json:
        say_records(me)
        return Exit.OK
    say(me.name + (f", until {wording.moment(me.expires_at)}" if me.expires_at else ""))
    for space in me.spaces:
        say(f"  {space.role} in {space.name}{' (in use)' if space.id == me.space_id else ''}")
    return Exit.OK


def tokens_options(parser: Parser) -> None:
    parser.add_actions(_TOKEN_ACTIONS)
    add = parser.add_argument
    add("--role", choices=_ROLES, default="member", help="default: %(default)s")
    add(
        "--also",
        metavar="SPACE=ROLE",
        type=arguments.label,
        action="append",
        default=[],
        help="a role in a further space",
    )
    add("--person", metavar="EMAIL", help="whose it is, when the operator makes it for someone")
    life = parser.add_mutually_exclusive_group().add_argument
    life("--expires", metavar="DURATION", type=arguments.seconds, help="default: 90d")
    life("--never-expires", action="store_true", help="for the operator only")
    add("--rate", metavar="N", type=arguments.count, help="the most requests a second")
    parser.add_json("the answer")


def tokens(args: Namespace) -> Exit:
    with connect() as client:
        if args.action == "add":
            _add_token(client, args)
        elif args.action == "revoke":
            _revoke_token(client, args)
        elif args.json:
            say_records(client.access.tokens())
        else:
            names = _space_names(client)
            rows = [_token_row(token, names) for token in client.access.tokens()]
            say_table(("ID", "NAME", "EXPIRES", "MADE BY", "ROLES"), rows)
    return Exit.OK


def _add_token(client: Client, args: Namespace) -> None:
    made = client.access.make_token(
        args.words[0],
        args.role,
        other_roles=dict(args.also),
        person=args.person,
        expires_in=args.expires,
        never_expires=args.never_expires,
        rate_limit=args.rate,
    )
    for warning in made.warnings:
        note(warning)
    if args.json:
        say_records(made)
    else:
        note(f"Made the token {ids.short(made.id)}, which expires: {_expiry(made)}.")
        note("It is shown only now.")
        say(made.token or "")


def _revoke_token(client: Client, args: Namespace) -> None:
    revoked = client.access.revoke_token(_token_id(client, args.words[0]))
    if args.json:
        say_records(revoked)
    else:
        say(f"Revoked {revoked.name}, and any token that was made with it.")


def _token_id(client: Client, text: str) -> str:
    known = (token.id for token in client.access.tokens())
    return ids.complete(ids.id_prefix(text), known, "token", "rota tokens")


def _token_row(token: Token, names: dict[str | None, str]) -> tuple[str, ...]:
    roles = ", ".join(f"{role} in {names.get(at, at)}" for at, role in token.roles.items())
    return ids.short(token.id), token.name, _expiry(token), token.created_by, roles or "operator"


def _expiry(token: Token) -> str:
    return wording.moment(token.expires_at) if token.expires_at else "never"


def audit_options(parser: Parser) -> None:
    parser.add_argument("--person", metavar="ID", help="only what this person did")
    parser.add_argument("--token", metavar="ID", help="only what was done with this token")
    parser.add_argument("--limit", type=arguments.count, default=50, help="default: %(default)s")
    parser.add_json("the entries")


def audit(args: Namespace) -> Exit:
    with connect() as client:
        token = args.token and _token_id(client, args.token)
        entries = client.access.audit(person_id=args.person, token_id=token, limit=args.limit)
        names = _space_names(client)
    if args.json:
        say_records(entries)
    else:
        rows = (_entry_row(entry, names) for entry in entries)
        say_table(("WHEN", "SPACE", "WHO", "ACTION", "OF"), rows)
    return Exit.OK


def _entry_row(entry: AuditEntry, names: dict[str | None, str]) -> tuple[str, ...]:
    facts = sorted(entry.facts.items(), key=lambda fact: fact[0].lower().endswith("id"))
    about = " ".join(f"{name}={value}" for name, value in facts)
    space = names.get(entry.space_id, entry.space_id or "-")
    return wording.moment(entry.created_at), space, entry.by, entry.action, about


def _space_names(client: Client) -> dict[str | None, str]:
    return {space.id: space.name for space in client.spaces()}
