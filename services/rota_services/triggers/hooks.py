"""Requests to /hooks. Triggers may share a path: each checks the signature with its own secret."""

import hashlib
import hmac
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa
from msgspec import Struct

from rota_services.db.database import Database
from rota_services.db.schema.organisation import Team
from rota_services.db.schema.triggers import Trigger, TriggerKind
from rota_services.db.statements import Query
from rota_services.db.tx import T, Tx
from rota_services.errors import Conflict, NotFound, Unauthenticated, Unavailable
from rota_services.text import parse_json
from rota_services.triggers import firing, wecom
from rota_services.triggers.credentials import reveal
from rota_services.triggers.events import REMEMBERED, Event

LARGEST_BODY = 256 * 1024
_SIGNATURES = ("x-hub-signature-256", "x-signature-256", "x-webhook-signature")
# A sender that does not number its events may well mean the same words again later.
_SAME_BODY_REPEATS_WITHIN = timedelta(minutes=10)
_SAME_KEY = "A repeat: an earlier event had the same dedupKey."
_SAME_BODY = "A repeat: an earlier event had the same body. Give each event its own dedupKey."
_AT_PATH = Query(
    Trigger,
    sa.select(Trigger.table)
    .join(Team.table)
    .where(Trigger.table.c.hook_path == sa.bindparam("path"), Team.table.c.disbanded_at.is_(None)),
)


class Delivery(Struct):
    headers: dict[str, str]  # Names are in lower case.
    query: Mapping[str, str]
    body: bytes


def receive(database: Database, path: str, delivery: Delivery) -> TriggerKind:
    """Gives the kind of sender that it was."""
    found = _verified(database, path, lambda trigger: _event(trigger, delivery))
    for trigger, event in found:
        database.do(firing.accept, trigger.id, event)
        with suppress(Unavailable):
            firing.attend(database, trigger.id)
    return found[0][0].kind


def echo(database: Database, path: str, query: Mapping[str, str]) -> bytes:
    """The answer to WeCom's check of its URL."""
    # Base64 has no spaces: each was a plus sign that the sender did not escape.
    ciphertext = query.get("echostr", "").replace(" ", "+")

    def open_echo(trigger: Trigger) -> bytes | None:
        is_wecom = trigger.kind is TriggerKind.WECOM
        return wecom.opened(trigger, query, ciphertext) if is_wecom else None

    return _verified(database, path, open_echo)[0][1]


def _verified(
    database: Database, path: str, verify: Callable[[Trigger], T | None]
) -> list[tuple[Trigger, T]]:
    triggers = database.do(_at_path, path.strip("/"))
    if not triggers:
        raise NotFound("There is no hook at this path.")
    found = []
    refusal: Exception = Unauthenticated("The signature is missing or wrong.")
    for trigger in triggers:
        try:
            if (opened := verify(trigger)) is not None:
                found.append((trigger, opened))
        except Conflict as unreadable:  # One lost secret must not silence the others.
            database.do(firing.note_error, trigger.id, str(unreadable))
            refusal = Unavailable("This hook's secret cannot be read. Its trigger says why.")
    if not found:
        raise refusal
    return found


def _at_path(tx: Tx, path: str) -> list[Trigger]:
    return tx.read(_AT_PATH, path=path)


def _event(trigger: Trigger, delivery: Delivery) -> Event | None:
    if trigger.kind is TriggerKind.WECOM:
        if "msg_signature" not in delivery.query:
            return None
        message = wecom.opened(trigger, delivery.query, wecom.ciphertext_in(delivery.body))
        return None if message is None else wecom.event_of(message)
    expected = hmac.digest(reveal(trigger, "secret").encode(), delivery.body, "sha256").hex()
    given = (delivery.headers.get(name, "").strip().lower() for name in _SIGNATURES)
    signatures = (signature.removeprefix("sha256=").encode() for signature in given)
    if not any(hmac.compare_digest(expected.encode(), signature) for signature in signatures):
        return None
    payload = parse_json(delivery.body)
    own_key = payload.get("dedupKey") if isinstance(payload, dict) else None
    has_key = own_key not in (None, "")
    is_unique = has_key or "x-github-delivery" in delivery.headers
    # No header tells events apart: it is not signed, so whoever replays a request could change it.
    return Event(
        key=f"key:{own_key}" if has_key else hashlib.sha256(delivery.body).hexdigest(),
        repeats_within=REMEMBERED if is_unique else _SAME_BODY_REPEATS_WITHIN,
        payload=payload,
        headers=delivery.headers,
        if_repeated=_SAME_KEY if has_key else _SAME_BODY,
    )
