"""The old run's stored files, in a fork.

Members that worked side by side are repeated one after another. So a reused write keeps its old
version number, which puts it in its old place among the others, whenever it is made.
"""

import bisect
from collections import defaultdict
from functools import cached_property

import sqlalchemy as sa

from rota_services.db.schema.board import TaskStatus
from rota_services.db.schema.files import ThreadFile
from rota_services.db.schema.journal import Session, Step, Turn
from rota_services.db.schema.work import Run
from rota_services.db.statements import Query, matching
from rota_services.db.tx import Tx
from rota_services.files import thread_files
from rota_services.forks import pairing
from rota_services.forks.copies import copy_of

_FILES = matching(ThreadFile, ("run_id", "thread_id"), ())
_REDONE = Query(
    Step,
    sa.select(Step.table)
    .where(sa.text("session_id = :session_id AND index >= :step"))
    .where(sa.text("(index = :step OR files_written IS NOT NULL)")),
)


class ReusedFiles:
    def __init__(self, tx: Tx, run: Run, session: Session) -> None:
        assert run.fork
        self._tx, self._run, self._session, self._fork = tx, run, session, run.fork
        self._is_up_to_date = False

    def versions_read(self, step: Step) -> dict[str, int] | None:
        """Those of the new thread, or None if a file that the step read is not as it was."""
        versions = {}
        for path, version in (step.files_read or {}).items():
            self.write_others_ahead()
            now = self._in_place_of(path, version or self._deletion_before(step, path))
            if _digest(self._old.get(version)) != _digest(now):
                return None
            versions[path] = now.version if now and now.content else thread_files.ABSENT
        return versions

    def write_again(self, step: Step, turn_id: str) -> tuple[int, ...]:
        return tuple(self._write(self._old[each], turn_id) for each in step.files_written or ())

    def write_others_ahead(self) -> None:
        """What members who are still being repeated wrote before anything that is redone."""
        if self._is_up_to_date or not self._old:
            return
        self._is_up_to_date = True
        live = {
            other.replay.source_id: other.live_turn_id
            for other in self._tx.find(Session, thread_id=self._run.thread_id)
            if other is not self._session
            and other.replay
            and not (other.replay.parted or other.replay.failed)
        }
        turns = pairing.old_turns(self._tx, self._run)
        writers = {turn.id: heir for turn in turns if (heir := live.get(turn.session_id))}
        theirs = [
            (file, writers[file.turn_id])
            for file in self._old.values()
            if file.turn_id in writers and not file.path.startswith(thread_files.DELIVERED)
        ]
        for file, turn_id in theirs:
            if self._precedes_change(file) and self._keeps_its_place(file):
                self._write(file, turn_id)

    def _write(self, old: ThreadFile, turn_id: str) -> int:
        own = self._own[old.path]
        version = old.version if self._keeps_its_place(old) else None
        at = bisect.bisect_left(own, old.version, key=_version)
        if old.version < self._first_new and at < len(own) and own[at].version == old.version:
            return old.version
        content = copy_of(self._tx, self._run.thread_id, old.content) if old.content else None
        made = thread_files.write(self._tx, self._run, turn_id, old.path, content, version)
        bisect.insort(own, made, key=_version)
        return made.version

    def _keeps_its_place(self, old: ThreadFile) -> bool:
        """Not after new work on that file, nor if the old run wrote it since it was forked."""
        return max([old.version, *map(_version, self._own[old.path][-1:])]) < self._first_new

    def _in_place_of(self, path: str, version: int) -> ThreadFile | None:
        """New work on that file if there is any, or else the file as of that version."""
        own = reversed(self._own[path])
        return next((file for file in own if not version < file.version < self._first_new), None)

    def _deletion_before(self, step: Step, path: str) -> int:
        """The version of a file that the step found missing."""
        return max(
            (
                file.version
                for file in self._old.values()
                if file.path == path and not file.content and file.created_at <= step.created_at
            ),
            default=thread_files.ABSENT,
        )

    def _precedes_change(self, file: ThreadFile) -> bool:
        tasks = pairing.old_tasks(self._tx, self._run).values()
        changes = [t.ended_at for t in tasks if t.status is TaskStatus.FAILED and t.ended_at]
        changes += [step.created_at for step in self._redone]
        # If the old run is itself a fork, only its versions tell the order of what it reused.
        rewritten = [version for step in self._redone for version in step.files_written or ()]
        return all(file.created_at <= change for change in changes) and all(
            file.version < version for version in rewritten
        )

    @cached_property
    def _redone(self) -> list[Step]:
        """The step that is forked at, and its session's later writes."""
        fork = self._fork
        return self._tx.read(_REDONE, session_id=fork.session_id, step=fork.step) if fork.at else []

    @cached_property
    def _first_new(self) -> int:
        """No version from here on is the old run's."""
        return min(turn.serial for turn in self._tx.find(Turn, run_id=self._run.id))

    @cached_property
    def _old(self) -> dict[int, ThreadFile]:
        tx, key = self._tx, (_FILES, self._fork.run_id)
        files: dict[int, ThreadFile] = tx.memo.get(key, {})
        if key not in tx.memo and (old := tx.peek(Run, self._fork.run_id)):
            found = tx.read(_FILES, run_id=old.id, thread_id=old.thread_id)
            files = {file.version: file for file in found}
            if old.ended_at:  # It writes no more, so the sessions of one commit can share these.
                tx.memo[key] = files
        return files

    @cached_property
    def _own(self) -> defaultdict[str, list[ThreadFile]]:
        """Each path's versions, oldest first."""
        own = defaultdict(list)
        for file in sorted(self._tx.find(ThreadFile, thread_id=self._run.thread_id), key=_version):
            own[file.path].append(file)
        return own


def _version(file: ThreadFile) -> int:
    return file.version


def _digest(file: ThreadFile | None) -> str | None:
    return file.content.sha256 if file and file.content else None
