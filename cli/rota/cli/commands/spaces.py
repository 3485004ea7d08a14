"""rota spaces, providers and secrets."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

from rota import Client
from rota.calls.policy import Provider, SpacePolicy
from rota.cli import arguments, inputs
from rota.cli.arguments import Parser
from rota.cli.connection import connect
from rota.cli.exits import Exit
from rota.cli.output import note, say, say_records, say_table
from rota_services.errors import Conflict, Invalid
from rota_services.text import strict_json

_SPACE_ACTIONS = {"list": "", **dict.fromkeys(("add", "show", "grant", "revoke"), "NAME")}
_PROVIDER_ACTIONS = {"list": "", "set": "NAME", "remove": "NAME", "default": "MODEL"}
_GRANTS = {
    "provider": ("NAME", "one of the installation's providers, or `search`, or `*`"),
    "address": ("HOST", "a private host, address or network"),
    "model": ("PATTERN", "such as 'openai:gpt-5*'; the first one granted rules out all others"),
}


def spaces_options(parser: Parser) -> None:
    parser.add_actions(_SPACE_ACTIONS)
    parser.epilog = "The operator may repeat each option, with `add`, `grant` and `revoke`."
    for flag, (word, help) in _GRANTS.items():
        parser.add_argument(f"--{flag}", metavar=word, action="append", default=[], help=help)
    parser.add_json("the answer")


def spaces(args: Namespace) -> Exit:
    names_grants = any(getattr(args, flag) for flag in _GRANTS)
    if args.action != "add" and names_grants != (args.action in ("grant", "revoke")):
        raise Invalid("`grant` and `revoke` take --provider, --address or --model, as `add` may.")
    with connect() as client:
        if args.action in ("list", "add"):
            _list_or_add(client, args, names_grants)
        elif args.action == "show":
            _show(client.policy.get(args.words[0]), args)
        else:
            _show(_change(client, args), args)
    return Exit.OK


def _list_or_add(client: Client, args: Namespace, names_grants: bool) -> None:
    added = client.create_space(args.words[0]).id if args.action == "add" else None
    found = [space for space in client.access.whoami().spaces if added in (None, space.id)]
    if added and names_grants:
        _change(client, args)
    if args.json:
        say_records(found[0] if added else found)
    else:
        say_table(("ID", "YOUR ROLE", "NAME"), ((it.id, it.role, it.name) for it in found))


def _change(client: Client, args: Namespace) -> SpacePolicy:
    def changed(had: list[str] | None, named: list[str]) -> list[str] | None:
        if args.action != "revoke":
            return [*(had or ()), *named] if named else None
        for missing in set(named).difference(had or ()):
            listed = ", ".join(had or ()) or "nothing"
            raise Invalid(f"{missing!r} is not on the space's list, which has {listed}.")
        return [each for each in had or () if each not in named] if named else None

    now = client.policy.get(args.words[0])
    return client.policy.change(
        args.words[0],
        models=changed(now.models, args.model),
        shared_providers=changed(now.shared_providers, args.provider),
        addresses=changed(now.addresses, args.address),
    )


def _show(policy: SpacePolicy, args: Namespace) -> None:
    if args.json:
        say_records(policy)
        return
    for label, words in (
        ("Models", ["*"] if policy.models is None else policy.models),
        ("The installation's providers", policy.shared_providers),
        ("Private addresses", policy.addresses),
        ("Default model", [policy.default_model or ""]),
    ):
        say(f"{label}: {', '.join(words) or 'none'}")
    if policy.operator_only:
        note("It may use all the installation's providers until it is granted one, or has people.")


def providers_options(parser: Parser) -> None:
    parser.add_actions(_PROVIDER_ACTIONS)
    parser.epilog = "`default none` goes back to the installation's model."
    add = parser.add_argument
    add("--url", help="its address, unless it is built in")
    add("--key", action="store_true", help="ask for its key, or read it from a pipe")
    add("--header", metavar="NAME", action="append", default=[], help="ask for it likewise")
    add(
        "--option",
        metavar="NAME=VALUE",
        type=arguments.label,
        action="append",
        default=[],
        help="such as max_calls=8; a value may be JSON, and null removes it",
    )
    parser.add_json("the answer")


def providers(args: Namespace) -> Exit:
    with connect() as client:
        if args.action == "default":
            (model,) = args.words
            _show(client.policy.set_default_model(None if model == "none" else model), args)
            return Exit.OK
        found: Provider | list[Provider]
        if args.action == "set":
            found = _set_provider(client, args)
        elif args.action == "remove":
            found = client.policy.remove_provider(args.words[0])
        else:
            found = client.policy.providers()
    if args.json:
        say_records(found)
    elif args.action == "remove":
        say(f"Removed {args.words[0]}.")
    else:
        rows = map(_provider_row, found if isinstance(found, list) else [found])
        say_table(("NAME", "KEY", "ADDRESS", "OPTIONS"), rows)
    return Exit.OK


def _set_provider(client: Client, args: Namespace) -> Provider:
    secrets = inputs.ask_secrets(["Key"] * args.key + args.header)
    return client.policy.set_provider(
        args.words[0],
        base_url=args.url,
        api_key=secrets.pop(0) if args.key else None,
        headers=dict(zip(args.header, secrets, strict=True)) or None,
        options={name: _json_or_text(value) for name, value in args.option},
    )


def _json_or_text(value: str) -> Any:
    with suppress(ValueError):
        return strict_json(value)
    return value


def _provider_row(it: Provider) -> tuple[str, ...]:
    key = "stored" if it.has_key or it.has_headers else "none"
    return it.name, key, it.base_url or "built in", ", ".join(it.options)


def secrets_options(parser: Parser) -> None:
    parser.add_argument("action", choices=["re-encrypt"], help="with the servers' ROTA_SECRET_KEY")


def secrets(args: Namespace) -> Exit:
    with connect() as client:
        result = client.policy.re_encrypt_secrets()
    say(f"Encrypted again: {result.changed}.")
    if result.unreadable:
        raise Conflict(
            f"Secrets that no key opens: {result.unreadable}. "
            "Add their key to ROTA_SPARE_SECRET_KEYS, or save them again."
        )
    if result.changed:
        note("Run it once more. When it changes nothing, the spare keys can go.")
    return Exit.OK
