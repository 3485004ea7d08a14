"""Team files, and a space's many teams, agents and templates."""

import json

import yaml

from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.calls.members import Edge
from tests.agents.support import fresh
from tests.rest_teams.support import role
from tests.support.teams import apply


def _team_file(name: str, members: int, tasks: int = 0) -> str:
    listed = [{"name": f"m{n}", "instructions": f"{n}. {REPLY}"} for n in range(members)]
    plan = [
        {"key": f"t{n}", "owner": f"m{n % members}", "brief": "Go", "after": [f"t{n // 2}"][:n]}
        for n in range(tasks)
    ]
    return yaml.safe_dump({"name": name, "members": listed, "tasks": plan})


def team_file(stage: Stage, members: int) -> Uses:
    """Its plan has five tasks for each member."""
    client, name = stage.client, fresh("large")
    source = _team_file(name, members, 5 * members)
    team = client.apply(source).id

    def uses(via: Interfaces) -> list[Use]:
        (file := stage.new_folder() / "team.yaml").write_text(source)
        return [
            via.rest(f"/api/teams/{team}/detail"),
            via.rest(f"/api/teams/{team}/members/m1", {"duty": "Check prices"}, "PATCH"),
            via.rpc("teams.get", team_id=team),
            via.client(client.apply, source),
            via.command("apply", file),
            *(via.page(f"/teams/{team}/{tab}") for tab in ("members", "settings")),
            via.form(f"/teams/{team}/members/m1", duty="Check prices"),
            via.form(f"/teams/{team}/members/m1/agent", instructions=REPLY),
            via.form(f"/teams/{team}/settings", name=name, goal="Check prices"),
        ]

    return uses


def teams(stage: Stage, count: int) -> Uses:
    """One agent is in them all."""
    shared = stage.client.install_app(fresh("shared"))
    for _ in range(count):
        stage.client.members.add(apply(stage.client, "lead", "ann"), shared)
    return lambda via: [
        *(via.rest(path) for path in ("/api/teams", "/api/apps", "/v1/models")),
        via.rpc("teams.list"),
        via.rpc("agents.teams", agent_id=shared),
        via.mcp("list_teams"),
        via.client(stage.client.teams),
        via.command("team", "list"),
        *(via.page(path) for path in ("/", "/teams")),
    ]


def edges(stage: Stage, count: int) -> Uses:
    """Each member may hand work to the next five."""
    team = stage.client.apply(_team_file(fresh("wired"), count // 5))
    ids = [member.app_id for member in stage.client.epochs.detail(team.id).members]
    drawn = [Edge(id, ids[(n + k) % len(ids)]) for n, id in enumerate(ids) for k in range(1, 6)]
    stage.client.members.set_edges(team.id, drawn)
    return lambda via: [
        via.rest(f"/api/teams/{team.id}/detail"),
        via.client(stage.client.members.set_edges, team.id, drawn),
        via.page(f"/teams/{team.id}/members"),
        via.form(f"/teams/{team.id}/members", name="extra", duty="Check prices"),
        via.form(f"/teams/{team.id}/members/extra/lead"),
        via.form(f"/teams/{team.id}/members/m0/lead"),
        via.form(f"/teams/{team.id}/members/extra/remove"),
    ]


def proposals(stage: Stage, count: int) -> Uses:
    """A model drafts each team's members, and the team then runs."""
    names = ["Scout", "Editor"]
    stage.script(Recruiter=json.dumps({"members": [*map(role, names)]}), Lead=REPLY)
    console, posts = Interfaces(stage.cluster), {"name": names, "role": names, "duty": names}

    def founding() -> Use:
        name = fresh("proposed")
        return stage.finishing(console.form("/teams", team_name=name, goal="Watch", **posts))

    for _ in range(count):
        stage.client.propose_members("Watch")
        founding().make()
    return lambda via: [
        via.client(stage.client.propose_members, "Watch"),
        via.form("/proposals", goal="Watch"),
        afresh(founding),
    ]


def agents(stage: Stage, count: int) -> Uses:
    """Each has a folder, which no other team may work in, and leads a team."""
    shared, names = stage.client.agents, [fresh("agent") for _ in range(count)]
    for name in names:
        shared.join(shared.add(str(stage.new_folder()), id=name).id, name, new_team=True)
    return lambda via: [
        via.rest("/api/agents"),
        via.client(shared.all),
        via.client(shared.set, names[0], instructions=REPLY),
        via.command("agents", "list"),
        via.page(f"/teams/{names[0]}/members"),
    ]


def project(stage: Stage, count: int) -> Uses:
    root, cook = stage.new_folder(), fresh("cook")
    texts = {".aiteam/project.yaml": f"kind: Project\nspec: {{main_agent: {cook}-0}}\n"}
    for n in range(count):
        agent = {"kind": "Agent", "spec": {"prompts": {"system": ["prompt.md"]}}}
        texts[f"agents/{cook}-{n}/.aiteam/agent.yaml"] = json.dumps(agent)
        texts[f"agents/{cook}-{n}/.aiteam/prompt.md"] = REPLY
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    Interfaces(stage.cluster).command("agents", "import", root, "--confirm").make()
    return lambda via: [via.command("agents", "import", root)]


def templates(stage: Stage, count: int) -> Uses:
    for n in range(count):
        stage.client.save_template(_team_file(f"template-{n}", members=4))
    return lambda via: [
        via.rest("/api/templates"),
        via.rpc("teams.list_templates"),
        via.mcp("list_teams"),
        via.client(stage.client.get_template, "template-0"),
        via.command("templates", "list"),
        via.page("/"),
    ]


JOBS = {
    "team_file": Job("members in a team file", 20, team_file),
    "teams": Job("teams of a space", 20, teams, reads_everything=True),
    "edges": Job("edges of a team", 50, edges),
    "proposals": Job("teams that a model proposed", 3, proposals),
    "agents": Job("shared agents", 20, agents),
    "project": Job("agents of an imported project", 20, project),
    "templates": Job("templates", 20, templates, reads_everything=True),
}
