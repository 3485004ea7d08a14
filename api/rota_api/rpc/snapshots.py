"""Snapshots of a team's roster and board."""

from rota_api.rpc import records
from rota_api.rpc.records import Json
from rota_api.rpc.table import method
from rota_api.rpc.task_records import task_record
from rota_services.actors import Actor
from rota_services.db.schema.organisation import Member, Snapshot
from rota_services.db.tx import Tx
from rota_services.teams import snapshots
from rota_services.teams.editing import find_agent


@method("teams.snapshot.create")
def create(tx: Tx, actor: Actor, *, team_id: str, tag: str = "", note: str = "") -> Json:
    snapshot, saved = tx.perform(snapshots.take_snapshot, actor, team_id, tag, note)
    meta = _meta(snapshot)
    counts = {"task_count": len(saved.tasks), "member_count": len(saved.members)}
    return {"snapshot_id": meta.pop("id"), **meta, **counts}


@method("teams.snapshot.list", reads=True)
def list_all(tx: Tx, actor: Actor, *, team_id: str | None = None) -> Json:
    return {"snapshots": list(map(_meta, snapshots.list_snapshots(tx, actor, team_id)))}


@method("teams.snapshot.get", reads=True)
def get(tx: Tx, actor: Actor, *, snapshot_id: str) -> Json:
    snapshot, saved = snapshots.get_snapshot(tx, actor, snapshot_id)
    payload = {
        "team": records.saved_team_record(saved.team),
        "members": [_member(tx, member) for member in saved.members],
        "tasks": list(map(task_record, saved.tasks)),
        "note": saved.note,
    }
    return {"meta": _meta(snapshot), "payload": payload}


@method("teams.snapshot.restore")
def restore(tx: Tx, actor: Actor, *, snapshot_id: str, apply: bool = False) -> Json:
    diff = tx.perform(snapshots.restore_snapshot, actor, snapshot_id, apply=apply)
    return {
        "dry_run": not apply,
        "team_id": diff.team_id,
        "snapshot_id": snapshot_id,
        "current_task_count": diff.current_tasks,
        "snapshot_task_count": diff.saved_tasks,
        "edges_restored": diff.edges,
        "tasks_to_add": diff.to_add,
        "tasks_to_update": diff.to_update,
        "tasks_to_skip_active": diff.under_way,
        "members_to_add": diff.members_to_add,
        "members_to_remove": diff.members_to_remove,
        "recreated_team": False,
    }


@method("teams.snapshot.delete")
def delete(tx: Tx, actor: Actor, *, snapshot_id: str) -> Json:
    existed = tx.perform(snapshots.delete_if_there, actor, snapshot_id)
    return {"snapshot_id": snapshot_id, "existed": existed}


def _meta(snapshot: Snapshot) -> Json:
    return {
        "id": snapshot.id,
        "team_id": snapshot.team_id,
        "tag": snapshot.tag,
        "created_at": records.seconds(snapshot.created_at),
        "size_bytes": snapshot.size,
    }


def _member(tx: Tx, member: Member) -> Json:
    agent = find_agent(tx, member.space_id, member.agent_id)
    return records.member_record(member.team_id, member, agent.profile.cli if agent else None)
