"""Stored files and artifacts: many, and large."""

from bench.scale.interfaces import Interfaces, Use
from bench.scale.jobs.runs import ROOMY, tasks_that_deliver
from bench.scale.stage import Job, Stage, Uses
from rota.records import Run
from rota.testing import UseTools
from tests.files.support import files, read, report, team_with_files


def _reads_of(stage: Stage, run: Run) -> Uses:
    def uses(via: Interfaces) -> list[Use]:
        artifact = stage.client.artifacts(run.id)[-1]
        return [
            *(via.rest(f"/api/runs/{run.id}/{part}") for part in ("files", "artifacts")),
            via.rest(f"/api/teams/{run.team_id}/artifacts"),
            via.mcp("read_artifact", run_id=run.id, artifact_id=artifact.id),
            via.client(stage.client.download, run.id, artifact),
            via.command("show", run.id, "--out", stage.new_folder()),
            via.page(f"/runs/{run.id}?artifact={artifact.id}"),
        ]

    return uses


def artifacts(stage: Stage, count: int) -> Uses:
    return _reads_of(stage, tasks_that_deliver(stage, count))


def large_file(stage: Stage, rows: int) -> Uses:
    """A table is given, read, searched and delivered."""
    table = "region,price\n" + "".join(f"region {n},{n % 97}\n" for n in range(rows))
    looks = UseTools(read("prices.csv"), files("search", pattern="region 7,"))
    stage.script(lead=[looks, UseTools(report("prices.csv"))])
    team = team_with_files(stage.client, budget=ROOMY)
    run = stage.client.start(team, "Check it.", files={"prices.csv": table.encode()})
    return _reads_of(stage, stage.finish(run))


JOBS = {
    "artifacts": Job("artifacts of a run", 10, artifacts),
    "large_file": Job("rows of a table in a file", 10_000, large_file),
}
