"""What becomes of a delivery in a further run for its goal: a rework, or a task's retry."""

from collections import Counter

from msgspec.structs import replace

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Artifact, Task
from rota_services.db.schema.journal import Delivery, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.models.calls import Stored


def carry_over(tx: Tx, run: Run) -> bool:
    """A further run for a goal starts with all that is delivered. False: another is changing it."""
    standing = tx.find(Artifact, thread_id=run.thread_id, replaced_in=None)
    if any(each.status.is_open for each in tx.get_many(Run, list({a.run_id for a in standing}))):
        return False
    for old in standing:
        tx.add(replace(old, id=new_id(), run_id=run.id, carried=True, followed=None))
        old.replaced_in = run.id
        run.has_files |= bool(old.content)
    return True


def free_to_change(tx: Tx, run: Run) -> list[Artifact]:
    """What the run began with, but for judged files and their copies."""
    standing = _standing_if_further(tx, run)
    judged = {_version(each) for each in standing if _is_judged(tx, each)}
    return [each for each in standing if each.carried and _version(each) not in judged]


def copies_of_judged(tx: Tx, turn: Turn, own: list[Artifact]) -> set[str]:
    """The titles of those that only pass on another task's judged file."""
    judged = {_version(each) for each in _judged_of_others(tx, turn)}
    return {each.title for each in own if _version(each) in judged}


def require_no_bypass(tx: Tx, turn: Turn, files: dict[str, Stored], own: list[Artifact]) -> None:
    """A report may not take a judged file's name, unless its own file had that name already."""
    task = tx.get(Task, turn.task_id) if turn.task_id else None
    if task and task.key and not task.journal:  # The plan has it build on the others.
        return
    exempt = {each.title for each in own} - copies_of_judged(tx, turn, own)
    for judged in _judged_of_others(tx, turn):
        new = None if judged.title in exempt else files.get(judged.title)
        if new and judged.task_id and (judged.title, new.sha256) != _version(judged):
            raise Invalid(
                f"{judged.title} is delivered by task #{tx.get(Task, judged.task_id).serial}, "
                "which is checked. To change it, the lead must send that task back with delegate."
            )


def also_replaced(
    tx: Tx, turn: Turn, own: list[Artifact], delivery: Delivery | None
) -> list[Artifact]:
    """What a new delivery outdates, beside its own work's last."""
    redone = _done_again(tx, turn, delivery) if delivery else []
    return [*redone, *_passed_on(tx, turn, [*own, *redone], delivery)]


def _is_judged(tx: Tx, artifact: Artifact) -> bool:
    """If so, only its own task changes it, by passing its check or its review again."""
    terms = tx.get(Task, artifact.task_id).terms if artifact.task_id else None
    return bool(terms and (terms.verify or terms.review))


def _judged_of_others(tx: Tx, turn: Turn) -> list[Artifact]:
    """None in a goal's first run, where a later piece of work may finish a judged draft."""
    standing = _standing_if_further(tx, tx.get(Run, turn.run_id))
    return [each for each in standing if each.task_id != turn.task_id and _is_judged(tx, each)]


def _standing_if_further(tx: Tx, run: Run) -> list[Artifact]:
    is_further = run.has_files and tx.find(Artifact, run_id=run.id, carried=True)
    return tx.find(Artifact, run_id=run.id, replaced_in=None) if is_further else []


def _done_again(tx: Tx, turn: Turn, delivery: Delivery) -> list[Artifact]:
    """Rework is often a new task. What it delivers replaces its member's only one of that name."""
    run = tx.get(Run, turn.run_id)
    titles = {*delivery.files, *(title for _, title, _ in delivery.documents)}
    is_older = turn.task_id and tx.get(Task, turn.task_id).created_at < run.created_at
    if is_older or not (titles and run.has_files):
        return []
    carried = tx.find(Artifact, run_id=run.id, agent_id=turn.agent_id, carried=True)
    counts = Counter(each.title for each in carried)
    single = (each for each in carried if each.title in titles and counts[each.title] == 1)
    return [each for each in single if not _is_judged(tx, each)]


def _passed_on(
    tx: Tx, turn: Turn, replaced: list[Artifact], delivery: Delivery | None
) -> list[Artifact]:
    """The lead's copies of files that a task has now changed."""
    kept = {(title, each.sha256) for title, each in delivery.files.items()} if delivery else set()
    outdated = {_version(each) for each in replaced if each.content and each.task_id} - kept
    copies = tx.find(Artifact, run_id=turn.run_id, task_id=None) if outdated else []
    return [each for each in copies if _version(each) in outdated]


def _version(artifact: Artifact) -> tuple[str, str]:
    return artifact.title, artifact.content.sha256 if artifact.content else ""
