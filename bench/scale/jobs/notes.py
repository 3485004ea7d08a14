"""What a team remembers. `bench.notes` times the search over HTTP, in far more."""

from bench.scale.interfaces import afresh
from bench.scale.stage import SENTENCE, Job, Stage, Uses
from rota.records import Run
from rota.testing import UseTools
from tests.agents.support import fresh
from tests.support.teams import apply, first_then


def notes(stage: Stage, count: int) -> Uses:
    client, team = stage.client, apply(stage.client, "lead", memory=True)
    for n in range(count):
        last = client.notes.add(team, f"Week {n}. {SENTENCE}")
    recalling = UseTools(
        ("memory", {"action": "search", "text": "prices in the north"}),
        ("memory", {"action": "keep", "text": "The north is dearer."}),
    )
    stage.script(lead=first_then(recalling))

    def run_that_remembers() -> Run:
        return stage.finish(client.start(team, "How were prices in the north?"))

    return lambda via: [
        via.rest(f"/api/teams/{team}/notes"),
        via.client(client.notes.all, team),
        via.client(run_that_remembers),
        via.command("notes", "search", team, "north"),
        via.page(f"/teams/{team}/notes"),
        via.page(f"/teams/{team}/notes?q=north"),
        via.form(f"/teams/{team}/notes/{last.id}", text=SENTENCE),
        afresh(lambda: via.form(f"/teams/{team}/notes", text=f"{fresh('Week')}. {SENTENCE}")),
        afresh(lambda: via.form(f"/teams/{team}/notes/{client.notes.add(team, 'Old').id}/delete")),
        via.form(f"/teams/{team}/memory", memory="true"),
    ]


JOBS = {"notes": Job("notes of a team", 50, notes)}
