"""Teams, their coding CLIs, their usage, and templates."""

from collections.abc import Collection
from datetime import UTC, datetime

from msgspec import Struct

from rota_api.rpc import records
from rota_api.rpc.records import Json
from rota_api.rpc.table import method
from rota_api.rpc.task_records import task_record
from rota_services.actors import Actor
from rota_services.budgets.usage import Used, team_usage
from rota_services.chat.actions import history
from rota_services.db.schema.organisation import Cli
from rota_services.db.tx import Tx
from rota_services.tasks.queries import list_tasks
from rota_services.teams import cli_members, finding, lifecycle, templates
from rota_services.teams.roster import Roster

_PREVIEWED_MEMBERS, _PREVIEWED_CHARACTERS = 4, 60
_LAST_SECOND = 253_402_300_799  # Of the year 9999.


class NewMember(Struct):
    agent_id: str
    role: str | None = None


@method("teams.create")
def create(
    tx: Tx,
    actor: Actor,
    *,
    name: str,
    leader_id: str,
    description: str = "",
    members: tuple[NewMember, ...] = (),
    auto_name: bool = False,
) -> Json:
    team = tx.perform(
        lifecycle.create_team,
        actor,
        name,
        leader_id=leader_id,
        members=[(member.agent_id, member.role or "member") for member in members],
        description=description,
        auto_name=auto_name,
    )
    return {"team_id": team.id, "name": team.name, "leader_id": team.lead.agent_id}


@method("teams.get", reads=True)
def get(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    team = finding.find_team(tx, actor, team_id)
    return {
        "team": records.team_record(team),
        "members": records.member_records(team),
        "tasks": list(map(task_record, list_tasks(tx, actor, team.id))),
    }


@method("teams.list", reads=True)
def list_all(tx: Tx, actor: Actor) -> Json:
    return {"teams": list(map(records.team_summary, finding.list_teams(tx, actor)))}


@method("teams.rename")
def rename(tx: Tx, actor: Actor, *, team_id: str, name: str) -> Json:
    tx.perform(lifecycle.rename_team, actor, team_id, name)
    return {"ok": True}


@method("teams.disband")
def disband(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    tx.perform(lifecycle.disband_team, actor, team_id)
    return {"success": True}


@method("teams.delete")
def delete(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    tx.perform(lifecycle.delete_team, actor, team_id)
    return {"success": True}


@method("agents.teams", reads=True)
def of_agent(tx: Tx, actor: Actor, *, agent_id: str) -> Json:
    teams = finding.teams_of_agent(tx, actor, agent_id)
    return {"teams": [records.team_summary(team) | _preview(tx, actor, team) for team in teams]}


@method("teams.acp_member.add")
def add_cli(
    tx: Tx,
    actor: Actor,
    *,
    team_id: str,
    harness_id: str,
    cwd: str,
    session_name: str = "",
    role: str = "acp-worker",
) -> Json:
    team, cli = finding.find_team(tx, actor, team_id), Cli(harness_id, cwd, session_name or None)
    seat = tx.perform(cli_members.add_cli_member, actor, team.id, cli, role)
    return {"member": records.member_record(team.id, seat, cli)}


@method("teams.acp_member.remove")
def remove_cli(tx: Tx, actor: Actor, *, team_id: str, agent_id: str) -> Json:
    tx.perform(cli_members.remove_cli_member, actor, team_id, agent_id)
    return {"success": True}


@method("teams.acp_member.list", reads=True)
def list_clis(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    members = records.member_records(finding.find_team(tx, actor, team_id))
    return {"members": [member for member in members if member["kind"] == "acp_session"]}


@method("teams.usage", reads=True)
def usage(
    tx: Tx, actor: Actor, *, team_id: str, since: int | None = None, until: int | None = None
) -> Json:
    before = None if until is None else until + 1
    used = team_usage(tx, actor, team_id, _instant(since), _instant(before))
    total = _tokens(used.by_agent.values())
    read = total["input_tokens"] + total["cache_read_tokens"]
    return {
        "team_id": used.team.id,
        "since": since,
        "until": until,
        "member_count": len(used.team.seats),
        "total": total | {"cache_hit_ratio": total["cache_read_tokens"] / read if read else None},
        "per_agent": [{"agent_id": who, **_tokens([own])} for who, own in used.by_agent.items()],
        "moa_advisors": used.advisors and {"agent_id": "moa-advisors", **_tokens([used.advisors])},
    }


@method("teams.list_templates", reads=True)
def list_templates(tx: Tx, actor: Actor) -> Json:
    return {
        "templates": [
            {
                "name": name,
                "description": spec.description,
                "default_goal": spec.goal,
                "leader_id": spec.lead.name,
                "leader_role": spec.lead.role or None,
                "member_count": len(spec.members) - 1,
                "task_count": len(spec.tasks),
            }
            for name, spec in sorted(templates.list_templates(tx, actor).items())
        ]
    }


def _preview(tx: Tx, actor: Actor, team: Roster) -> Json:
    seats = list(team.seats.values())[:_PREVIEWED_MEMBERS]
    last = next(iter(history(tx, actor, team.id, limit=1)), None)
    return {
        "members_preview": [{"id": s.agent_id, "name": s.name, "emoji": None} for s in seats],
        "last_message": last.text[:_PREVIEWED_CHARACTERS] if last else None,
        "last_message_at": records.seconds(last.created_at) if last else None,
    }


def _instant(second: int | None) -> datetime | None:
    if second is None:
        return None
    return datetime.fromtimestamp(min(max(second, 0), _LAST_SECOND), UTC)


def _tokens(used: Collection[Used]) -> Json:
    cached = sum(it.usage.cache_read_tokens for it in used)
    return {
        "call_count": sum(it.calls for it in used),
        "input_tokens": sum(it.usage.input_tokens for it in used) - cached,
        "output_tokens": sum(it.usage.output_tokens for it in used),
        "cache_read_tokens": cached,
        "cache_creation_tokens": sum(it.usage.cache_write_tokens for it in used),
        "reasoning_tokens": sum(it.usage.reasoning_tokens for it in used),
    }
