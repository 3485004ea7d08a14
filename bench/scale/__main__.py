import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from bench import report, rig, scale
from bench.scale.comparing import CALL_COLUMNS, Comparison
from bench.scale.jobs import JOBS, runs
from bench.scale.measuring import ROUNDS, Sample, measure
from bench.scale.stage import REPLY, Job, Stage
from bench.stored_history import multiply

MOST_GROWTH = 15  # For ten times the job: linear, and room for noise.
MOST_DRAG = 3  # For the same job in a full database.


def store_steps(stage: Stage, steps: int) -> None:
    """As copies of a run of 20 tool calls, spread over 100 teams."""
    run = runs.turn_of_tool_calls(stage, 20)
    stage.script(lead=REPLY)
    said = stage.finish(stage.client.chat(run.team_id, "And now?"))
    copies = round(steps / len(stage.client.steps(run.id)) / 0.98)  # The rest are chat's.
    multiply(stage.cluster.postgres.url, run.team_id, run.id, said.id, 100, copies)


def at_two_sizes(stage: Stage, job: Job, warm_up: int) -> Comparison:
    def alone(size: int, rounds: int = ROUNDS) -> Sample:
        sample = measure(stage, job, size, rounds)
        stage.clear()
        return sample

    alone(warm_up, rounds=1)  # The first time, code is imported and queries planned.
    title = f"{job.usual:,}; {job.usual * 10:,} {job.title}"
    return Comparison(title, alone(job.usual), alone(job.usual * 10), MOST_GROWTH)


def compare(stage: Stage, jobs: list[Job], steps: int) -> Iterator[Comparison]:
    usual = {}
    for job in jobs:
        found = at_two_sizes(stage, job, warm_up=job.usual)
        stage.end_extras()
        usual[job] = found.small
        if found.missed:  # Heap that earlier work has left hides what the usual size takes.
            with ExitStack() as servers:
                found = at_two_sizes(Stage(servers), job, warm_up=max(1, job.usual // 10))
        yield found
    if steps:
        store_steps(stage, steps)
        for job in (job for job in jobs if not job.reads_everything):
            title = f"{job.usual:,} {job.title}, among few; {steps:,} steps"
            found = Comparison(title, usual[job], measure(stage, job, job.usual), MOST_DRAG)
            yield replace(found, large=measure(stage, job, job.usual)) if found.missed else found
            stage.end_extras()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=scale.__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--steps", type=int, default=1_000_000, help="stored for the last rows")
    parser.add_argument("--calls", action="store_true", help="also list each call, with its CPU")
    options = parser.parse_args()
    rig.prepare()
    with ExitStack() as servers:
        found = list(compare(Stage(servers), [JOBS[name] for name in options.jobs], options.steps))
    rows = [each.row() for each in found]
    print(report.table(found[0].columns, rows))
    if options.calls:
        calls = (row for each in found for row in each.row_for_each_call())
        print(f"\n{report.table(CALL_COLUMNS, calls)}")
    sys.exit(any(each.missed for each in found))


if __name__ == "__main__":
    main()
