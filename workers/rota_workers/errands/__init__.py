"""Disk work that the engine needs done. After a crash it is asked for again."""

from rota_services.engine.moves import (
    CheckReady,
    Deliver,
    Errand,
    Finding,
    GitErrand,
    ListTools,
    MakeFolder,
    RemoveWorktree,
    Verify,
)
from rota_services.errors import Refusal
from rota_workers.errands.folders import make_folder, remove_worktree
from rota_workers.errands.verify import verify


def run_errand(errand: Errand, wanted: ListTools | None) -> Finding:
    """`wanted` is None for a member that needed no equipment. Its greenlet may be killed.

    Raises a Refusal if a `verify` command cannot be run at all, which is no fault of the delivery.
    """
    if isinstance(errand, Verify):
        assert wanted
        return verify(errand, wanted)
    if isinstance(errand, GitErrand):
        from rota_workers.errands.seats import run_git_errand

        return run_git_errand(errand)
    try:
        if isinstance(errand, Deliver):
            from rota_workers.tools.deliver import deliver

            assert wanted
            return deliver(errand, wanted)
        if isinstance(errand, CheckReady):
            from rota_workers.errands.readiness import check_ready

            return check_ready(errand)
        if isinstance(errand, MakeFolder):
            return make_folder(errand, wanted)
        assert isinstance(errand, RemoveWorktree)
        return remove_worktree(errand, wanted)
    except Refusal as refusal:
        return Finding(errand.key, ok=False, text=str(refusal))
