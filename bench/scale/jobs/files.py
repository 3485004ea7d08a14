"""Stored files and artifacts: many, and large, in Postgres and in S3."""

import os
from collections.abc import Callable

from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.jobs.runs import ROOMY, tasks_that_deliver
from bench.scale.stage import Job, Stage, Uses
from rota.records import Run
from rota.testing import UseTools, eventually
from tests.files.support import files, read, report, team_with_files


def _reads_of(stage: Stage, run: Run) -> Uses:
    def uses(via: Interfaces) -> list[Use]:
        artifact = stage.client.artifacts(run.id)[-1]
        return [
            *(via.rest(f"/api/runs/{run.id}/{part}") for part in ("files", "artifacts")),
            via.rest(f"/api/teams/{run.team_id}/artifacts"),
            via.mcp(
                "read_artifact", run_id=run.id, artifact_id=artifact.id, offset=artifact.size - 100
            ),
            via.client(stage.client.download, run.id, artifact),
            afresh(lambda: via.command("show", run.id, "--out", stage.new_folder())),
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


def large_artifact(stage: Stage, megabytes: int) -> Uses:
    folder = stage.new_folder()
    (folder / "data.txt").write_text(os.urandom(megabytes * 2**19).hex("\n", 40))
    stage.script(lead=UseTools(report("data.txt")))
    run = stage.finish(stage.client.start(team_with_files(stage.client, folder), "Hand it in."))
    return _reads_of(stage, run)


def _in_a_bucket(job: Callable[[Stage, int], Uses]) -> Callable[[Stage, int], Uses]:
    def do(stage: Stage, size: int) -> Uses:
        uses, cluster = job(stage.with_bucket, size), stage.with_bucket.cluster
        eventually(lambda: not cluster.sql("SELECT FROM content_parts WHERE object_id IS NULL"))
        return lambda _: uses(Interfaces(cluster))

    return do


JOBS = {
    "artifacts": Job("artifacts of a run", 10, artifacts),
    "large_file": Job.with_reader("rows of a table in a file", 10_000, large_file),
    "large_artifact": Job("MB of an artifact", 2, large_artifact),
    "s3_artifacts": Job("artifacts of a run, in S3", 10, _in_a_bucket(artifacts)),
    "s3_large": Job("MB of an artifact, in S3", 2, _in_a_bucket(large_artifact)),
}
