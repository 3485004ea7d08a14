"""Turns what a member has reported into artifacts, which stand until others replace them."""

from collections import Counter

from msgspec.structs import replace

from rota_services.db.rows import new_id
from rota_services.db.schema.board import Artifact, ExitJournal, Task
from rota_services.db.schema.journal import Delivery, Session, Turn
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import journal, prompts
from rota_services.errors import Invalid
from rota_services.files import thread_files
from rota_services.models.calls import Stored
from rota_services.tasks.terms import schemas_of

LEAD = "lead"


def so_far(tx: Tx, turn: Turn) -> Delivery | None:
    """What the member has reported in this job or, if it was sent back, had delivered before."""
    job = journal.job_of(tx.get(Session, turn.session_id), tx.get(Run, turn.run_id))
    if job.delivery:
        return job.delivery
    own = [each for each in _standing(tx, turn) if each.agent_id == turn.agent_id]
    if not own:
        return None
    notes = tx.get(Task, turn.task_id).journal if turn.task_id else None
    return delivery_of(own[0].ref.removesuffix(f"/{own[0].title}"), own, notes)


def hand_in(tx: Tx, turn: Turn, delivery: Delivery | None) -> None:
    """It replaces all that was delivered for the same work. So does a new owner's plain answer."""
    run, replaced = tx.get(Run, turn.run_id), _standing(tx, turn)
    if not delivery and all(old.agent_id == turn.agent_id for old in replaced):
        for old in replaced:
            old.rejected = False
        return
    refs = {f"{delivery.place}/{title}" for title in delivery.files} if delivery else set()
    replaced += _done_again(tx, turn, delivery) if delivery else []
    for old in [*replaced, *_passed_on(tx, turn, replaced, delivery)]:
        if old.content and old.ref not in refs and not old.replaced_in:
            thread_files.write(tx, run, turn.id, old.ref, None)
        old.replaced_in = run.id
    if delivery:
        _keep(tx, turn, run, delivery)


def with_files(tx: Tx, turn: Turn, task: Task, answer: str) -> str:
    """A task's result names its files, for whoever depends on it."""
    refs = sorted(each.ref for each in _standing(tx, turn) if each.content)
    if not refs or schemas_of(task, tx.get(Run, turn.run_id)):
        return answer
    listing = "\n\n" + prompts.listed("Files", [f"shared:{ref}" for ref in refs])
    return answer.removesuffix(listing) + listing  # A fork can reuse a whole result.


def judge(tx: Tx, task: Task, *, approved: bool) -> None:
    """What a reviewer turns down is no longer delivered, though its owner can go on from it."""
    for each in _of_task(tx, task):
        each.rejected = not approved


def is_judged(tx: Tx, artifact: Artifact) -> bool:
    terms = tx.get(Task, artifact.task_id).terms if artifact.task_id else None
    return bool(terms and (terms.verify or terms.review))


def require_no_bypass(tx: Tx, turn: Turn, files: dict[str, Stored]) -> None:
    """In a rework, only its own task changes a file that passed a check or a review."""
    run, task = tx.get(Run, turn.run_id), tx.get(Task, turn.task_id) if turn.task_id else None
    is_first_try = task and task.key and not task.journal  # The plan has it build on the others.
    found = tx.find(Artifact, run_id=run.id) if files and run.has_files and not is_first_try else []
    if not any(each.carried for each in found):
        return
    own = {_version(each) for each in _standing(tx, turn)}
    for judged in found:
        if judged.replaced_in or judged.task_id == turn.task_id or judged.title not in files:
            continue
        changes = (judged.title, files[judged.title].sha256) != _version(judged)
        is_another = any(title == judged.title for title, _ in own - {_version(judged)})
        if changes and not is_another and judged.task_id and is_judged(tx, judged):
            raise Invalid(
                f"{judged.title} is delivered by task #{tx.get(Task, judged.task_id).serial}, "
                "which is checked. To change it, the lead must send that task back with delegate."
            )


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


def delivery_of(place: str, artifacts: list[Artifact], notes: ExitJournal | None) -> Delivery:
    documents = tuple((each.kind, each.title, each.text) for each in artifacts if not each.content)
    files = {each.title: each.content for each in artifacts if each.content}
    sources = {each.title: each.source for each in artifacts if each.source}
    return Delivery(place, documents, files, notes, sources)


def place_of(work: int | str) -> str:
    """The folder, among the thread's files, of what is delivered for this work."""
    return f"{thread_files.DELIVERED}{work}"


def _standing(tx: Tx, turn: Turn) -> list[Artifact]:
    """For its task or, with none, for its member's part in the run."""
    if turn.task_id:
        return _of_task(tx, tx.get(Task, turn.task_id))
    own = {"run_id": turn.run_id, "task_id": None, "agent_id": turn.agent_id, "replaced_in": None}
    return tx.find(Artifact, **own) if tx.get(Run, turn.run_id).has_files else []


def _of_task(tx: Tx, task: Task) -> list[Artifact]:
    return tx.find(Artifact, task_id=task.id, replaced_in=None) if task.journal else []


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
    return [each for each in single if not is_judged(tx, each)]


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
