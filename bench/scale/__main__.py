import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack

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


def among_many(few: Stage, many: Stage, job: Job, steps: int) -> Comparison:
    """One sample straight after the other, since the machine's speed drifts."""
    title = f"{job.usual:,} {job.title}, among few; {steps:,} steps"
    many.empty_inbox()
    samples = [measure(stage, job, job.usual) for stage in (few, many)]
    few.clear()
    return Comparison(title, *samples, MOST_DRAG)


def compare(stage: Stage, jobs: list[Job]) -> Iterator[Comparison]:
    for job in jobs:
        found = at_two_sizes(stage, job, warm_up=job.usual)
        stage.end_extras()
        if found.missed:  # Heap that earlier work has left hides what the usual size takes.
            with ExitStack() as servers:
                found = at_two_sizes(Stage(servers), job, warm_up=max(1, job.usual // 10))
        yield found


def compare_databases(few: Stage, many: Stage, jobs: list[Job], steps: int) -> Iterator[Comparison]:
    store_steps(many, steps)
    for job in (job for job in jobs if not job.reads_everything):
        measure(many, job, job.usual, rounds=1)  # To warm it up, as `few` has been.
        found = among_many(few, many, job, steps)
        yield among_many(few, many, job, steps) if found.missed else found
        few.end_extras()
        many.end_extras()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=scale.__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--steps", type=int, default=1_000_000, help="stored for the last rows")
    parser.add_argument("--calls", action="store_true", help="also list each call, with its CPU")
    options = parser.parse_args()
    rig.prepare()
    with ExitStack() as servers:
        stage, jobs = Stage(servers), [JOBS[name] for name in options.jobs]
        found = list(compare(stage, jobs))
        if options.steps:
            found += compare_databases(stage, Stage(servers), jobs, options.steps)
    rows = [each.row() for each in found]
    print(report.table(found[0].columns, rows))
    if options.calls:
        calls = (row for each in found for row in each.row_for_each_call())
        print(f"\n{report.table(CALL_COLUMNS, calls)}")
    sys.exit(any(each.missed for each in found))


if __name__ == "__main__":
    main()
