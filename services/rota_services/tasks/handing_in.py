"""Turns what a member has reported into artifacts, once its answer stands."""

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Artifact, ExitJournal, Task
from rota_services.db.schema.journal import Delivery, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.files import thread_files
from rota_services.files.queries import standing_artifacts
from rota_services.models.calls import Stored


def hand_in(tx: Tx, turn: Turn, delivery: Delivery) -> None:
    """It replaces the whole of any earlier delivery of the same task."""
    run = tx.get(Run, turn.run_id)
    task = tx.get(Task, turn.task_id) if turn.task_id else None

    def keep(kind: str, title: str, text: str = "", content: Stored | None = None) -> None:
        artifact = Artifact(
            id=new_id(),
            space_id=turn.space_id,
            thread_id=turn.thread_id,
            run_id=run.id,
            task_id=turn.task_id,
            attempt=task.attempts if task else 0,
            agent_id=turn.agent_id,
            kind=kind,
            title=title,
            ref=f"{delivery.place}/{title}",
            text=text,
            content=content,
            created_at=tx.now,
        )
        tx.add(artifact)

    for old in tx.find(Artifact, task_id=task.id) if task and task.journal else ():
        if old.content and old.title not in delivery.files:
            thread_files.write(tx, run, turn.id, old.ref, None)
    for kind, title, text in delivery.documents:
        keep(kind, title, text)
    for path, content in delivery.files.items():
        keep("file", path, content=content)
        thread_files.write(tx, run, turn.id, f"{delivery.place}/{path}", content)
    run.has_files |= bool(delivery.files)
    if task:
        task.journal, task.delivered_from = delivery.journal, delivery.paths


def earlier(tx: Tx, task: Task, agent_id: str) -> Delivery | None:
    """What still stands if its owner, sent back, answers without a new report."""
    if not (task.delivered_from and task.journal and task.journal.agent_id == agent_id):
        return None
    last = standing_artifacts(tx, task_id=task.id, agent_id=agent_id)
    return delivery_of(task, last, task.journal, task.delivered_from)


def delivery_of(
    task: Task, artifacts: list[Artifact], notes: ExitJournal, paths: tuple[str, ...] = ()
) -> Delivery:
    documents = tuple((each.kind, each.title, each.text) for each in artifacts if not each.content)
    files = {each.title: each.content for each in artifacts if each.content}
    return Delivery(place_of(task.serial), documents, files, notes, paths)


def place_of(work: int | str) -> str:
    """The folder, among the thread's files, of what is delivered for this work."""
    return f"{thread_files.DELIVERED}{work}"
