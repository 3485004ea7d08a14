"""What the proof cannot work out from the tables. A failure in it names the line to add here."""

import base64
import gzip
from pathlib import Path
from typing import NamedTuple


class Id(NamedTuple):
    """One of a `World`'s things."""

    thing: str
    form: str = "{}"


_FOLDER = str(Path(__file__).parent)  # Nothing is ever run in it.

# Routes that take no actor, and what guards each instead.
PUBLIC = {
    "GET /healthz": "it tells nothing",
    "GET /readyz": "it tells nothing",
    "GET /hooks/<path:path>": "a signature",
    "POST /hooks/<path:path>": "a signature",
    "GET /docs": "a token, as the password",
    "GET /static/<version>/<name>": "it is the same for everyone",
    "GET /sign-in": "a one-time link, if it is to do anything",
    "POST /sign-in": "a token",
    "POST /sign-out": "the cookie that it ends",
    "GET /sign-in/oidc": "it only sends the browser on",
    "GET /sign-in/oidc/callback": "the provider's code",
    "POST /api/guests": "an invite",
    "POST /rpc": "a token, and each method is proved by itself",
    "POST /mcp": "a token, and each tool is proved by itself",
}

# What a path's variable or a field stands for, in snake_case and without `_id` or a plural `s`.
# For <id> and <name>, the word before it in the path counts.
MEANINGS = {
    **{thing: Id(thing) for thing in ("space", "team", "run", "turn", "task", "decision", "item")},
    **{thing: Id(thing) for thing in ("epoch", "artifact", "snapshot", "template", "trigger")},
    **{thing: Id(thing) for thing in ("check", "conversation", "member", "token", "person")},
    **dict.fromkeys(("app", "agent", "lead_app", "member_app", "leader"), Id("app")),
    **dict.fromkeys(("from_app", "to_app"), Id("app")),
    **dict.fromkeys(("owner", "to", "from", "reports_to", "retire", "lead"), Id("member")),
    **dict.fromkeys(("after", "blocked_by"), Id("task")),
    "note_id": Id("note"),  # A field that is just `note` holds text.
    **{thing: Id(thing) for thing in ("webhook", "notice")},
    "owning_space": Id("space"),
    "people": Id("person"),
    **dict.fromkeys(("jti", "invite"), Id("invite")),
    **dict.fromkeys(("node", "guest"), Id("guest")),
    "bring_app": Id("free_app"),
    "entry": Id("decision"),
    "thread": Id("epoch"),
    "activation": Id("activation"),
    "repository": Id("repository", "/{}"),
    "holder": Id("person"),
    "provider_name": Id("provider"),
    "of": Id("epoch"),
    "version": "1",
    "legacy": "x",
    "reviewer": "someone",
    "harness": "codex",
    "folder": _FOLDER,
    "cwd": _FOLDER,
    "email": "new@x.test",
}

_FILE = "name: new\nmembers: [{name: lead}]"
_TEAM_MD = base64.b64encode(gzip.compress(b"---\nmembers: [{id: lead}]\n---", mtime=0)).decode()

# Fields and variables for which a made-up value will not do. None leaves one out.
EXAMPLES = {
    "POST /api/teams/apply": {"source": _FILE},
    "POST /api/templates": {"source": _FILE},
    "POST /api/runs": {"teamId": Id("team")},
    "POST /v1/chat/completions": {
        "model": Id("team"),
        "messages": [{"role": "user", "content": "x"}],
    },
    "mcp start_run": {"goal": "x"},
    "mcp cancel_run": {"run_id": Id("open_run")},
    "POST /api/teams/propose-members": {"goal": "x", "owningSpaceId": Id("space")},
    "POST /api/agents/<id>/teams": {"id": Id("free_app")},
    "POST /api/teams/<id>/members": {"appId": Id("free_app")},
    "POST /api/agents": {"id": None},
    "DELETE /api/teams/<id>/invite/<jti>": {"id": Id("cli_team")},
    "DELETE /api/teams/<id>/guests/<node>": {"id": Id("cli_team")},
    "POST /teams/<team_id>/invites/<invite_id>/revoke": {"team_id": Id("cli_team")},
    "POST /teams/<team_id>/guests/<guest_id>/remove": {"team_id": Id("cli_team")},
    "POST /api/decisions/<id>": {"text": "x"},
    "POST /api/apps/<app>/escalation/<entry>/respond": {"app": Id("lead"), "text": "x"},
    "POST /api/teams/<id>/triggers": {"triggerId": Id("trigger"), "trigger": {"enabled": False}},
    "PATCH /api/teams/<id>/conversations/<epoch>": {"epoch": Id("team_conversation")},
    "DELETE /api/teams/<id>/conversations/<epoch>": {"epoch": Id("team_conversation")},
    "GET /api/artifacts/content": {"path": Id("artifact", "/artifacts/{}/Findings.md")},
    "PUT /api/spaces/<id>/roles": {"person": Id("person")},
    "DELETE /api/spaces/<id>/roles": {"person": Id("person")},
    "PUT /api/spaces/<id>/default-model": {"model": "openai:other"},
    "PATCH /api/spaces/<id>/providers/<name>": {"name": "new", "baseUrl": "https://x.invalid"},
    "DELETE /api/spaces/<id>/providers/<name>": {"name": Id("provider")},
    "POST /settings/providers": {"name": "new", "base_url": "https://x.invalid"},
    "POST /api/webhooks": {"url": "https://x.invalid"},
    "POST /settings/webhooks": {"url": "https://x.invalid", "events": ["run.failed"]},
    "POST /settings/webhooks/<webhook_id>": {"events": ["run.failed"]},
    "POST /api/team/started": {"id": Id("dispatch")},
    "POST /api/team/ended": {"id": Id("dispatch")},
    "POST /api/team/chore": {"id": Id("run")},
    "POST /api/team/wait": {"since": "2020-01-01T00:00:00Z"},
    "POST /api/team/put": {"patch": {"id": Id("item"), "title": "x"}},
    "POST /api/team/enable": {"repository": Id("repository", "/{}")},
    "POST /api/team/session-acknowledge": {"team": None},
    "POST /api/team/set": {"key": "effort", "value": "low"},
    "POST /api/team/init": {"team": "new"},
    "POST /api/team/import": {"files": {"TEAM.md": _TEAM_MD}},
    "POST /api/team/gate": {"expect": {"id": Id("item")}},
    "POST /api/team/budget": {"expect": {"id": Id("item")}},
    "POST /api/tasks/<id>/pause": {"id": Id("idle_task")},
    "POST /api/tasks/<id>/resume": {"id": Id("paused_task")},
    "DELETE /api/teams/<id>/cli-members/<path:member>": {"id": Id("cli_team"), "member": Id("cli")},
    "POST /inbox/<decision_id>": {"text": "x"},
    "POST /teams/<team_id>/tasks": {"subject": "x"},
    "POST /tasks/<task_id>/comments": {"text": "x"},
    "POST /teams/<team_id>/notes": {"text": "x"},
    "POST /teams/<team_id>/notes/<note_id>": {"text": "x"},
    "POST /teams/<team_id>/chat": {"message": "x"},
    "POST /runs": {"team": Id("team")},
    "POST /proposals": {"goal": "x"},
    "POST /teams": {"goal": "x", "team_name": "x"},
    "POST /teams/<team_id>/triggers": {"kind": "schedule", "every": "1d"},
    "POST /teams/<team_id>/triggers/<trigger_id>": {"every": "2d"},
    "teams.task.pause": {"task_id": Id("idle_task")},
    "teams.task.resume": {"task_id": Id("paused_task")},
    "teams.acp_member.remove": {"team_id": Id("cli_team"), "agent_id": Id("cli")},
    "teams.chat.cancel": {"run_id": Id("open_run")},
    "team tool delegate": {"task": Id("task"), "message": "x"},
    "team tool schedule": {"action": "stop", "id": Id("check")},
    "team tool board": {"action": "comment", "task": Id("task"), "text": "x"},
    "team tool items": {"item": Id("item")},
    "manager tool update_member": {"name": Id("member"), "role": "x"},
    "manager tool remove_member": {"name": Id("member")},
    "manager tool seat_agent": {"agent": Id("free_app")},
    "manager tool stop_run": {"run_id": Id("open_run")},
}

# The least role for each, by a pattern of its name. The first that matches counts. With none, the
# console's own `right` does, anyone may read, and a write is for admins or else for members too.
LEAST_ROLE = {
    "GET /metrics": "operator",
    "* /api/people*": "operator",
    "POST /api/spaces": "operator",
    "PUT /api/spaces/<id>/budget": "operator",
    "PUT /api/spaces/<id>/retention": "operator",
    "PATCH /api/spaces/<id>/policy": "operator",
    "POST /api/secrets/*": "operator",
    "POST /api/agents": "operator",
    "POST /api/teams/<id>/join": "operator",
    "POST /api/agents/import": "operator",
    "POST /api/teams/<id>/cli-members": "operator",
    "POST /api/team/init": "operator",
    "teams.acp_member.add": "operator",
    "POST /api/sign-in-links": "viewer",  # As itself.
    "POST /api/teams/propose-members": "member",
    **{f"POST /api/{it}": "runner" for it in ("runs", "runs/<id>/cancel", "teams/<id>/run")},
    "POST /api/runs*": "member",
    "POST /api/turns/*": "member",
    **dict.fromkeys(("POST /v1/chat/completions", "mcp start_run", "mcp cancel_run"), "runner"),
    "POST /api/decisions/*": "member",
    "POST /api/apps/<app>/escalation/*": "member",
    "P* /api/tasks/*": "member",
    "P* /api/*/conversations*": "member",
    "POST /api/teams/<id>/members/<app>/*": "member",
    **{f"POST /api/teams/<id>/{it}": "member" for it in ("pause", "cancel", "chat", "tasks")},
    **{f"POST /api/team/{it}": "member" for it in ("put", "post", "dispatch", "gate", "budget")},
    "POST /api/team/cancel": "member",
    **{f"POST /api/team/{it}": "member" for it in ("drive", "merge", "stop", "pause", "resume")},
    **{f"teams.{it}": "member" for it in ("*_task", "chat.send", "chat.cancel", "workflow.*_step")},
    **{f"teams.task.{it}": "member" for it in ("pause", "resume", "retry", "skip")},
    "[PD]* /api/teams/<id>/notes*": "member",
    "[PD]* /api/webhooks*": "admin",
    "GET /api/audit": "admin",
    "* /api/teams/<id>/invite*": "admin",
    "DELETE /api/teams/<id>/guests/*": "admin",
    "* /api/spaces/<id>/roles": "admin",
    "[PD]* /api/spaces/<id>/providers/*": "admin",
    "PUT /api/spaces/<id>/default-model": "admin",
    "POST /api/tokens": "admin",  # Or a person, for themselves.
    "POST /settings/tokens*": "admin",
    "POST /api/agent/message": "admin",
    "POST /api/manager/chat": "admin",
    "PUT /api/teams/*": "admin",
    "DELETE /api/teams/<id>": "admin",
    "[PD]* /api/teams/<id>/triggers*": "admin",
    **{f"DELETE /api/{it}/*": "admin" for it in ("tokens", "tasks", "agents", "templates")},
    **{f"[PD]* /api/{it}": "admin" for it in ("snapshots/*", "teams/<id>/disband")},
    **{f"teams.{it}": "admin" for it in ("delete", "disband", "snapshot.restore")},
    **{f"POST /api/team/session-{it}": "admin" for it in ("offer", "acknowledge", "release")},
    **{f"POST /api/team/{it}": "admin" for it in ("enable", "disable", "roles-sync", "import")},
}

# Unless it is listed above, a write that a member may make changes none of these.
ADMINS_TABLES = {"teams", "members", "agents", "templates", "snapshots", "grants", "tokens"}

# The verbs of `rota team` with which a member's token may write, in its own team.
MEMBERS_VERBS = {"post", "put", "dispatch", "stop", "enable", "session-ensure"}

# Where a `World` has no such thing to find, so that only the ids before it are proved.
NOTHING_TO_FIND = {"POST /api/team/chore", "GET /runs/<run_id>/artifacts/<artifact_id>/view"}

# What only people change, whatever a model asks of a tool.
PEOPLES_TABLES = {"grants", "tokens", "people", "spaces", "space_policies", "space_providers"}

# Where a role that is too low is not even told that the thing exists.
HIDDEN_FROM_LESSER_ROLES = {"DELETE /api/tokens/<id>", "POST /settings/tokens/<token_id>/revoke"}
