"""Turns what a member has reported into artifacts, once its answer stands."""

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Artifact, ExitJournal, Task
from rota_services.db.schema.journal import Delivery, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.files import thread_files
from rota_services.models.calls import Stored

LEAD = "lead"


def hand_in(tx: Tx, turn: Turn, delivery: Delivery | None) -> None:
    """It replaces all that was delivered for the same work. So does a new owner's plain answer."""
    run = tx.get(Run, turn.run_id)
    task = tx.get(Task, turn.task_id) if turn.task_id else None
    if not (delivery or (task and task.journal and task.journal.agent_id != turn.agent_id)):
        return
    for old in _standing(tx, run, task, turn.agent_id):
        old.replaced_in = run.id
        if old.content and not (delivery and old.title in delivery.files):
            thread_files.write(tx, run, turn.id, old.ref, None)
    if delivery:
        _keep(tx, turn, run, task, delivery)


def carried_over(tx: Tx, run: Run, task: Task | None, agent_id: str) -> Delivery | None:
    """What a member that is sent back delivers again, if it answers without a new report.

    Files that it only passed on are left out: their makers may have delivered newer ones.
    """
    if task and not (task.journal and task.journal.agent_id == agent_id):
        return None
    own = [each for each in _standing(tx, run, task, agent_id) if each.source or not each.content]
    delivery = delivery_of(task.serial if task else LEAD, own, task.journal if task else None)
    return delivery if delivery.files else None


def delivery_of(work: int | str, artifacts: list[Artifact], notes: ExitJournal | None) -> Delivery:
    documents = tuple((each.kind, each.title, each.text) for each in artifacts if not each.content)
    files = {each.title: each.content for each in artifacts if each.content}
    sources = {each.title: each.source for each in artifacts if each.source}
    return Delivery(place_of(work), documents, files, notes, sources)


def place_of(work: int | str) -> str:
    """The folder, among the thread's files, of what is delivered for this work."""
    return f"{thread_files.DELIVERED}{work}"


def _standing(tx: Tx, run: Run, task: Task | None, agent_id: str) -> list[Artifact]:
    """For the task or, with none, for the member's part in the run."""
    if task:
        return tx.find(Artifact, task_id=task.id, replaced_in=None) if task.journal else []
    return tx.find(Artifact, run_id=run.id, task_id=None, agent_id=agent_id, replaced_in=None)


def _keep(tx: Tx, turn: Turn, run: Run, task: Task | None, delivery: Delivery) -> None:
    def add(kind: str, title: str, text: str = "", content: Stored | None = None) -> None:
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
            source=delivery.sources.get(title) if content else None,
            created_at=tx.now,
        )
        tx.add(artifact)

    for kind, title, text in delivery.documents:
        add(kind, title, text)
    for path, content in delivery.files.items():
        add("file", path, content=content)
        thread_files.write(tx, run, turn.id, f"{delivery.place}/{path}", content)
    run.has_files |= bool(delivery.files)
    if task:
        task.journal = delivery.journal
