"""In a rework, a file of the earlier delivery follows its source, whichever member changes that.

Only a source that was still the delivered file when the rework reached it is followed: a name may
since have served other work. A file that passed a check or a review waits for its own task.
"""

import hashlib

from rota_services.db.schema.board import Artifact
from rota_services.db.schema.journal import Session, Turn, TurnState
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import folders, journal
from rota_services.engine.moves import Claim, Finding, Verify
from rota_services.files import thread_files
from rota_services.tasks import carrying
from rota_services.teams.roster import Roster, Seat


def look(tx: Tx, turn: Turn, team: Roster, seat: Seat, claim: Claim) -> Verify | None:
    """As a member begins and as it answers. Gives the errand if it is yet to be run."""
    session, run = tx.get(Session, turn.session_id), tx.get(Run, turn.run_id)
    if not (run.has_files and turn.state is TurnState.RUNNING and folders.writes_here(seat)):
        return None
    job = journal.job_of(session, run)
    begins = job.looked_at is None
    if not (begins or (turn.report is not None and job.looked_at != session.next_step)):
        return None
    files = [each for each in _within_reach(tx, team, seat, run) if each.followed is not False]
    for each in files:  # What is reported under that name is new work.
        if job.delivery and each.title in job.delivery.files:
            each.followed = False
    if files := [each for each in files if each.followed is (None if begins else True)]:
        errand = _errand(session, files)
        if (finding := claim.found(errand.key)) is None:
            return errand
        for each in files:
            _settle(tx, turn, run, each, finding)
    journal.update_job(session, run, looked_at=session.next_step)
    return None


def _within_reach(tx: Tx, team: Roster, seat: Seat, run: Run) -> list[Artifact]:
    if team.charter.is_staged:  # Each seat had a checkout of its own.
        return []
    here = folders.place_of(seat, run)
    return [
        each
        for each in carrying.free_to_change(tx, run)
        if each.source
        and (author := team.seats.get(each.agent_id))
        and folders.writes_here(author)
        and folders.place_of(author, run) == here
    ]


def _errand(session: Session, files: list[Artifact]) -> Verify:
    sources = {each.id: each.source for each in files if each.source}
    contents = {each.id: each.content for each in files if each.content}
    # If a teammate has meanwhile taken a newer version, this member looks again.
    state = hashlib.sha256("".join(sorted(c.id for c in contents.values())).encode()).hexdigest()
    return Verify(f"look {session.next_step} {state}", None, sources, contents)


def _settle(tx: Tx, turn: Turn, run: Run, file: Artifact, finding: Finding) -> None:
    differs = file.id in finding.files or file.id in finding.gone
    if file.followed is None:
        file.followed = not differs
    elif differs:
        content = finding.files.get(file.id)
        thread_files.write(tx, run, turn.id, file.ref, content)
        file.content, file.replaced_in = content or file.content, None if content else run.id
