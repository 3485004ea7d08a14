"""rota runs, show and watch."""

from argparse import Namespace
from itertools import islice

from rota import Client, Run
from rota.cli import arguments, wording
from rota.cli.arguments import Parser
from rota.cli.asking import describe, how_to_answer
from rota.cli.connection import connect, lacks_workers, leave_running, note_paused_runs
from rota.cli.exits import Exit
from rota.cli.ids import id_prefix, run_id, short
from rota.cli.output import note, one_line, say, say_json, say_table
from rota.cli.results import note_unfinished_result
from rota.cli.saving import check_folder, save_files
from rota.client import PAGE_SIZE, api_path
from rota.records import Artifact, Origin, Step, Task, Turn, parse

_STATUSES = ("running", "waiting_user", "completed", "failed", "cancelled")
_GOAL_LABELS = {"task": "Task", "chat": "Message", "naming": "Message"}
_GOAL_LABELS |= {"item": "Item", "seat": "Seat", "chore": "Chore"}


def runs_options(parser: Parser) -> None:
    parser.add_argument("--team", help="only this team's")
    parser.add_argument("--status", choices=_STATUSES, metavar="STATUS", help=", ".join(_STATUSES))
    parser.add_labels("only those with this label; repeatable")
    parser.add_argument(
        "--limit", metavar="N", type=arguments.count, default=20, help="default: %(default)s"
    )
    parser.add_json("the runs")


def runs(args: Namespace) -> Exit:
    query = {"teamId": args.team, "status": args.status, "limit": min(args.limit, PAGE_SIZE)}
    query["label"] = ["=".join(pair) for pair in args.label]
    with connect() as client:
        data = list(islice(client.listing("/api/runs", **query), args.limit))
        note_paused_runs(client)
    if args.json:
        say_json(data)
    elif not data:
        note("No runs.")
    else:
        headings = ("ID", "TEAM", "KIND", "STATUS", "STARTED", "TOKENS", "COST", "GOAL")
        say_table(headings, map(_run_row, parse(data, list[Run])))
    return Exit.OK


def _run_row(run: Run) -> list[str]:
    return [
        short(run.id),
        one_line(run.team_name, 24),
        run.kind,
        run.status,
        wording.moment(run.created_at),
        f"{run.usage.tokens:,}",
        wording.cost(run.usage),
        run.goal or "",
    ]


def show_options(parser: Parser) -> None:
    _add_run(parser)
    part = parser.add_mutually_exclusive_group()
    for name in ("tasks", "turns", "steps", "artifacts", "files"):
        part.add_argument(
            f"--{name}", dest="part", action="store_const", const=name, help=f"only its {name}"
        )
    parser.add_argument("--out", metavar="D", help="save the files that it delivered and wrote")
    parser.add_json("the run, or that part,")


def show(args: Namespace) -> Exit:
    if args.out is not None:
        check_folder(args.out)
    with connect() as client:
        id = run_id(client, args.run)
        if args.json and args.part:
            say_json(list(client.listing(api_path("runs", id, args.part))))
        elif args.json:
            say_json(client.request("GET", api_path("runs", id)))
        elif args.part == "tasks":
            _say_tasks(client.tasks(id))
        elif args.part == "turns":
            _say_turns(client.turns(id))
        elif args.part == "steps":
            _say_steps(client.steps(id))
        elif args.part == "artifacts":
            _say_artifacts(client.artifacts(id))
        elif args.part == "files":
            rows = ((f"{f.size:,}", f.origin, f.path) for f in client.files(id))
            say_table(("BYTES", "ORIGIN", "PATH"), rows)
        elif not args.out:
            _say_run(client, client.get_run(id))
            note_paused_runs(client)
        return save_files(client, id, args.out) if args.out else Exit.OK


def _say_run(client: Client, run: Run) -> None:
    facts = {
        "Run": run.id,
        "Team": run.team_name,
        "Kind": run.kind,
        "From": run.origin and _origin(run.origin),
        _GOAL_LABELS.get(run.kind, "Goal"): run.goal,
        "Status": run.status,
        "Error": run.error,
        "Started": wording.moment(run.created_at),
        "Time": wording.elapsed(run),
        "Used": wording.spend(run.usage),
        "Budget": run.budget and wording.cap(run.budget.usd, run.budget.tokens),
        "Models": ", ".join(run.models),
    }
    for name, value in facts.items():
        if value:
            say(f"{name:<9}{one_line(value)}")
    if tasks := client.tasks(run.id):
        say()
        _say_tasks(tasks)
    if artifacts := client.artifacts(run.id):
        say()
        _say_artifacts(artifacts)
    if not run.ended:
        if open_turns := [turn for turn in client.turns(run.id) if turn.ended_at is None]:
            say()
            _say_turns(open_turns)
        for decision in client.decisions(run.id):
            say("\n".join(("", *describe(decision), how_to_answer(decision))))
    if run.result and run.status == "completed" and run.kind != "chore":
        say(f"\n{run.result.rstrip()}")
    else:
        note_unfinished_result(run)
    for decision in client.decisions(run.id) if run.ended else ():
        say(f"\n{decision.question} {how_to_answer(decision)}")


def _origin(origin: Origin) -> str:
    step = f" at step {origin.at}" if origin.at else ""
    return f"a {origin.kind} of {short(origin.run_id)}{step}"


def _say_artifacts(artifacts: list[Artifact]) -> None:
    rows = ((f"{a.size:,}", a.name + (" (replaced)" if a.replaced else "")) for a in artifacts)
    say_table(("BYTES", "DELIVERED"), rows)


def _say_tasks(tasks: list[Task]) -> None:
    say_table(
        ("OWNER", "STATUS", "TOKENS", "COST", "TASK"),
        (
            (
                task.owner or "-",
                "blocked" if task.blocker else task.status,
                f"{task.usage.tokens:,}",
                wording.cost(task.usage),
                ": ".join(filter(None, (task.subject, task.error, task.blocker))),
            )
            for task in tasks
        ),
    )


def _say_turns(turns: list[Turn]) -> None:
    say_table(
        ("TURN", "MEMBER", "STATUS", "DETAIL"),
        ((short(t.id), t.member, t.status, t.error or t.waiting_for or "") for t in turns),
    )


def _say_steps(steps: list[Step]) -> None:
    for step in steps:
        heading = [f"{step.number}. {step.member}, turn {short(step.turn_id)}: {step.kind}"]
        if step.kind == "fee":
            heading += [step.tool or "", wording.cost(step.usage) if step.usage else "-"]
        elif step.tool:
            heading.append(
                f"`{one_line(step.tool, 200)}`"
                if step.kind == "verify"
                else one_line(step.tool, 200)
            )
        elif step.model:
            heading += [step.model, *([wording.spend(step.usage)] if step.usage else [])]
        is_result = step.kind in ("tool", "verify")  # Its text is then its error too.
        if is_result and (step.error is not None or step.kind == "verify"):
            heading.append("passed" if step.error is None else "failed")
        heading += ["reused"] if step.reused else []
        lines = (step.text or "").splitlines()
        lines += [f"calls {call.name} {call.arguments}" for call in step.tool_calls]
        lines += [f"failed: {step.error}"] if step.error and not is_result else []
        say("\n  ".join((", ".join(heading), *lines)))


def watch_options(parser: Parser) -> None:
    _add_run(parser)
    parser.add_json("each event on a line")


def watch(args: Namespace) -> Exit:
    with connect() as client:
        run = client.get_run(run_id(client, args.run))
        if run.ended or not lacks_workers():
            return _watch(client, run, args.json)
    with connect(works=True) as client:
        return _watch(client, run, args.json)


def _watch(client: Client, run: Run, as_json: bool) -> Exit:
    from rota.cli.following import follow, report
    from rota.cli.views.plain import JsonView

    try:
        follow(client, run, view=JsonView() if as_json else None)
    except KeyboardInterrupt:
        leave_running()
        note(f"Stopped watching. To stop the run too: rota cancel {short(run.id)}")
        raise
    return report(client, run.id, with_result=not as_json)


def _add_run(parser: Parser) -> None:
    parser.add_argument("run", metavar="RUN", type=id_prefix, help="a run's id, or its start")
