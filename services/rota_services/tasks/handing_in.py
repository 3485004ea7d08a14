"""Turns what a member has reported into artifacts, which stand until others replace them."""

from msgspec.structs import replace

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Artifact, ExitJournal, Task
from rota_services.db.schema.journal import Delivery, Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import journal, prompts
from rota_services.files import thread_files
from rota_services.models.calls import Stored
from rota_services.tasks import carrying
from rota_services.tasks.terms import schemas_of

LEAD = "lead"


def so_far(tx: Tx, turn: Turn) -> Delivery | None:
    """What the member has reported in this job or, if it was sent back, had delivered before."""
    job = journal.job_of(tx.get(Session, turn.session_id), tx.get(Run, turn.run_id))
    if job.delivery:
        return job.delivery
    own = [each for each in standing(tx, turn) if each.agent_id == turn.agent_id]
    if not own:
        return None
    notes = tx.get(Task, turn.task_id).journal if turn.task_id else None
    delivery = delivery_of(own[0].ref.removesuffix(f"/{own[0].title}"), own, notes)
    fixed = carrying.copies_of_judged(tx, turn, own)  # These are not taken from their source again.
    return replace(delivery, sources={k: v for k, v in delivery.sources.items() if k not in fixed})


def hand_in(tx: Tx, turn: Turn, delivery: Delivery | None) -> None:
    """It replaces all that was delivered for the same work. So does a new owner's plain answer."""
    run, replaced = tx.get(Run, turn.run_id), standing(tx, turn)
    if not delivery and all(old.agent_id == turn.agent_id for old in replaced):
        for old in replaced:
            old.rejected = False
        return
    refs = {f"{delivery.place}/{title}" for title in delivery.files} if delivery else set()
    for old in [*replaced, *carrying.also_replaced(tx, turn, replaced, delivery)]:
        if old.content and old.ref not in refs and not old.replaced_in:
            thread_files.write(tx, run, turn.id, old.ref, None)
        old.replaced_in = run.id
    if delivery:
        _keep(tx, turn, run, delivery)


def with_files(tx: Tx, turn: Turn, task: Task, answer: str) -> str:
    """A task's result names its files, for whoever depends on it."""
    refs = sorted(each.ref for each in standing(tx, turn) if each.content)
    if not refs or schemas_of(task, tx.get(Run, turn.run_id)):
        return answer
    listing = "\n\n" + prompts.listed("Files", [f"shared:{ref}" for ref in refs])
    return answer.removesuffix(listing) + listing  # A fork can reuse a whole result.


def judge(tx: Tx, task: Task, *, approved: bool) -> None:
    """What a reviewer turns down is no longer delivered, though its owner can go on from it."""
    for each in _of_task(tx, task):
        each.rejected = not approved


def delivery_of(place: str, artifacts: list[Artifact], notes: ExitJournal | None) -> Delivery:
    documents = tuple((each.kind, each.title, each.text) for each in artifacts if not each.content)
    files = {each.title: each.content for each in artifacts if each.content}
    sources = {each.title: each.source for each in artifacts if each.source}
    return Delivery(place, documents, files, notes, sources)


def place_of(work: int | str) -> str:
    """The folder, among the thread's files, of what is delivered for this work."""
    return f"{thread_files.DELIVERED}{work}"


def standing(tx: Tx, turn: Turn) -> list[Artifact]:
    """For its task or, with none, for its member's part in the run."""
    if turn.task_id:
        return _of_task(tx, tx.get(Task, turn.task_id))
    own = {"run_id": turn.run_id, "task_id": None, "agent_id": turn.agent_id, "replaced_in": None}
    return tx.find(Artifact, **own) if tx.get(Run, turn.run_id).has_files else []


def _of_task(tx: Tx, task: Task) -> list[Artifact]:
    return tx.find(Artifact, task_id=task.id, replaced_in=None) if task.journal else []


def _keep(tx: Tx, turn: Turn, run: Run, delivery: Delivery) -> None:
    task = tx.get(Task, turn.task_id) if turn.task_id else None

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
