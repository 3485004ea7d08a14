"""The audit log. An entry commits with the change that it tells of, and holds no prompt or secret.

No action writes its own. A surface runs the request through `audited`, which looks at what changed:
so nothing can be left out, and a refusal, a read or a dry run leaves no entry.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from rota_services.actors import Actor, Right
from rota_services.db.pages import Page, read_page
from rota_services.db.rows import Row, new_id
from rota_services.db.schema.access import (
    AuditEntry,
    Grant,
    Person,
    SpacePolicy,
    SpaceProvider,
    Token,
    TokenKind,
)
from rota_services.db.schema.board import Task
from rota_services.db.schema.guests import Guest, Invite, JoinedTeam
from rota_services.db.schema.notes import Note
from rota_services.db.schema.notices import Webhook
from rota_services.db.schema.organisation import Budget, Receipt, Snapshot, Space, Team
from rota_services.db.schema.triggers import Trigger
from rota_services.db.schema.work import Decision, Run
from rota_services.db.tx import Action, P, T, Tx
from rota_services.spaces import find_space

_LONGEST_FACT = 200

Facts = dict[str, Any]

# What is said of the first changed row of each kind.
_FACTS_OF: dict[type[Row], Callable[[Any], Facts]] = {
    Space: lambda space: {"space": space.name},
    SpacePolicy: lambda policy: {
        "models": None if policy.models is None else " ".join(policy.models),
        "sharedProviders": " ".join(policy.shared_providers or ()) or None,
        "addresses": " ".join(policy.addresses) or None,
        "defaultModel": policy.default_model,
        "retentionDays": policy.retention_days,
    },
    SpaceProvider: lambda it: {"provider": it.name, "baseUrl": it.config.get("base_url")},
    Team: lambda team: {"teamId": team.id, "team": team.name},
    Run: lambda run: {"runId": run.id, "teamId": run.team_id, "team": run.team_name},
    Task: lambda task: {"taskId": task.id, "status": task.status},
    Decision: lambda it: {"decisionId": it.id, "choice": it.answer and it.answer.choice},
    Budget: lambda budget: {"usd": budget.limit_usd, "tokens": budget.limit_tokens},
    Trigger: lambda trigger: {"triggerId": trigger.id, "enabled": trigger.enabled},
    Note: lambda note: {"noteId": note.id, "teamId": note.team_id},
    Webhook: lambda it: {"webhookId": it.id, "origin": it.config.get("origin"), "on": it.enabled},
    Snapshot: lambda snapshot: {"snapshotId": snapshot.id},
    Invite: lambda invite: {"inviteId": invite.id, "teamId": invite.team_id},
    Guest: lambda guest: {"guestId": guest.id, "guest": guest.name},
    JoinedTeam: lambda joined: {"host": joined.url},
    Token: lambda token: {"tokenId": token.id, "token": token.name},
    Grant: lambda grant: {grant.kind.value: grant.holder, "role": grant.role},
    Person: lambda person: {
        "person": person.id,
        "email": person.email,
        "operator": person.operator or None,
        "disabled": bool(person.disabled_at) or None,
    },
}


class Deed(Struct, frozen=True):
    """What someone has asked for."""

    actor: Actor
    action: str  # The route or the method.
    named: dict[str, str] = {}  # The ids that the request gave.


def audited(tx: Tx, deed: Deed, action: Action[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    result = tx.perform(action, *args, **kwargs)
    changed = [row for row in tx.changed_rows() if type(row) is not Receipt]
    # A member's doings are in its journal. Signing in and out have told of themselves.
    if changed and not deed.actor.seat and not any(type(row) is AuditEntry for row in changed):
        record(tx, deed, changed)
    return result


def record(tx: Tx, deed: Deed, changed: list[Row]) -> None:
    """One entry for each space that the rows are of, or else one for the installation."""
    facts: Facts = dict(deed.named)
    for kind, row in {type(row): row for row in reversed(changed)}.items():
        if describe := _FACTS_OF.get(kind):
            facts |= describe(row)
    if (person := tx.tracked(Person, facts.get("person"))) and person.email:
        facts["email"] = person.email
    facts = {name: _brief(value) for name, value in facts.items() if value is not None}
    tokens = (row for row in changed if type(row) is Token and row.kind is TokenKind.API)
    roles = next((token.roles for token in tokens), None) or {}
    spaces = {getattr(row, "space_id", None) for row in changed} - {None}
    if Person not in map(type, changed):
        spaces |= roles.keys()
    for space_id in spaces or [None]:
        entry = AuditEntry(
            id=new_id(),
            space_id=space_id,
            actor_id=deed.actor.id,
            actor_name=deed.actor.name,
            person_id=deed.actor.person_id,
            action=deed.action,
            facts=facts | {"role": roles[space_id]} if space_id in roles else facts,
            created_at=tx.now,
        )
        tx.add(entry)


def list_entries(
    tx: Tx,
    actor: Actor,
    *,
    space: str | None,
    person_id: str | None,
    token_id: str | None,
    limit: int,
    cursor: str | None,
) -> Page[AuditEntry]:
    """Newest first. Those of the installation are the operator's to read."""
    if space:
        actor = actor.within(find_space(tx, actor, space).id)
    return read_page(
        tx,
        AuditEntry,
        limit=limit,
        cursor=cursor,
        newest_first=True,
        space_id=actor.listed_spaces(Right.ADMINISTER),
        person_id=person_id,
        actor_id=token_id and f"token:{token_id}",
    )


def _brief(value: object) -> object:
    return value[:_LONGEST_FACT] if type(value) is str else value
