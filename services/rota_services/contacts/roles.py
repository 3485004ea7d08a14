"""Roles: numbered documents in the repository, of which the server keeps every revision."""

import re
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from rota_services.actors import Actor, Right
from rota_services.contacts import finding
from rota_services.contacts.finding import Caller
from rota_services.contacts.refusals import NotReady, Why
from rota_services.db.schema.contacts import RoleRevision
from rota_services.db.statements import Query
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.phrases import quoted
from rota_services.teams.roster import Roster

FOLDER = "docs/roles"
_MOST_ROLES, _LONGEST_TEXT = 100, 100_000
_FILE_NAME = re.compile(r"([0-9]{1,6})_([^/\\\x00-\x1f]{1,120})\.md", re.IGNORECASE)
_COLUMNS = RoleRevision.table.c
_LATEST = Query(
    RoleRevision,
    sa.select(RoleRevision.table)
    .where(_COLUMNS.team_id == sa.bindparam("team_id"))
    .ext(distinct_on(_COLUMNS.role))
    .order_by(_COLUMNS.role, _COLUMNS.revision.desc()),
)


def current(tx: Tx, team: Roster) -> dict[int, RoleRevision]:
    return {number: role for number, role in _latest(tx, team).items() if not role.pruned}


def path_of(role: RoleRevision) -> str:
    return f"{FOLDER}/{role.file_name}"


def list_roles(tx: Tx, actor: Actor, caller: Caller) -> list[dict[str, Any]]:
    """Also while the team is disabled."""
    if (team := finding.meant_team(tx, actor, caller)) is None:
        return []
    finding.require(actor, team, Right.READ)
    revisions = sorted(tx.find(RoleRevision, team_id=team.id), key=lambda r: (r.role, r.revision))
    return [
        described(role) | {"pruned": role.pruned, "created_at": role.created_at, "text": role.text}
        for role in revisions
    ]


def sync_roles(
    tx: Tx, actor: Actor, caller: Caller, documents: Mapping[str, str], *, prune: bool
) -> dict[str, Any]:
    """No session is touched: `ensure` delivers a revision."""
    team, roll = finding.lock_enabled(tx, actor, caller, Right.MANAGE)
    if caller.team is None and caller.place != roll.repository:
        raise NotReady(Why.REPOSITORY_CHANGED, f"This is not the repository of {team.name}.")
    before, written = current(tx, team), numbered(documents)
    record(tx, team, written)
    holders = {contact.role: contact.number for contact in finding.contacts_of(tx, team).values()}
    outcomes = []
    for number, role in current(tx, team).items():
        if number in written:
            old = before.get(number)
            action = "unchanged" if old is role else "revised" if old else "created"
        elif not prune:
            action = "kept"
        elif number in holders:
            message = f"Agent {holders[number]} has the role {path_of(role)}. Put the file back."
            raise NotReady(Why.ROLE_BOUND, message)
        else:
            action, role.pruned = "pruned", True
        outcomes.append(described(role) | {"action": action})
    return {"status": "ok", "roles": outcomes, "work_started": False}


def numbered(documents: Mapping[str, str]) -> dict[int, tuple[str, str]]:
    """File name and text, by role."""
    found: dict[int, tuple[str, str]] = {}
    if len(documents) > _MOST_ROLES:
        raise Invalid(f"A team may have {_MOST_ROLES} roles at most.")
    for name, text in sorted(documents.items()):
        number, _ = _number_and_title(name)
        if not 0 < len(text.strip()) <= _LONGEST_TEXT:
            message = f"{FOLDER}/{name} must have 1 to {_LONGEST_TEXT:,} characters."
            raise NotReady(Why.ROLE_INVALID, message)
        if number in found:
            message = f"{found[number][0]} and {name} in {FOLDER} have one number. Renumber one."
            raise NotReady(Why.ROLE_DUPLICATE, message)
        found[number] = name, text
    return found


def record(tx: Tx, team: Roster, documents: Mapping[int, tuple[str, str]]) -> None:
    latest = _latest(tx, team)
    for number, (name, text) in documents.items():
        last = latest.get(number)
        if last is None or last.pruned or (last.file_name, last.text) != (name, text):
            revision = RoleRevision(
                team_id=team.id,
                role=number,
                revision=last.revision + 1 if last else 1,
                space_id=team.space_id,
                title=_number_and_title(name)[1],
                file_name=name,
                text=text,
                created_at=tx.now,
            )
            tx.add(revision)


def _latest(tx: Tx, team: Roster) -> dict[int, RoleRevision]:
    if (RoleRevision, team.id) not in tx.memo:
        tx.memo[RoleRevision, team.id] = tx.load(_LATEST, team_id=team.id)
    known = sorted(tx.group(RoleRevision, team.id), key=lambda role: (role.role, role.revision))
    return {role.role: role for role in known}


def _number_and_title(name: str) -> tuple[int, str]:
    match = _FILE_NAME.fullmatch(name)
    if not (match and match[2].strip()):
        message = f"{quoted(name)} in {FOLDER} is not named as a role is: NUMBER_Title.md."
        raise NotReady(Why.ROLE_INVALID, message)
    return int(match[1]), match[2].strip()


def described(role: RoleRevision) -> dict[str, Any]:
    return {
        "role_index": role.role,
        "role_title": role.title,
        "role_artifact_path": path_of(role),
        "role_revision_index": role.revision,
    }
