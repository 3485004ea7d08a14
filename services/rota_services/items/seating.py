"""A seat gets its worktree before its first model call."""

import msgspec

from rota_services.db.schema.cluster import Node
from rota_services.db.schema.items import Dispatch, DispatchStatus, Item
from rota_services.db.schema.journal import Session, Turn
from rota_services.db.schema.organisation import Worktree
from rota_services.db.schema.work import Run
from rota_services.db.tx import Tx
from rota_services.engine import ending
from rota_services.engine.moves import Claim, OpenSeat
from rota_services.events import emit
from rota_services.items import chores
from rota_services.text import storable


def open_seat(tx: Tx, turn: Turn, session: Session, claim: Claim) -> OpenSeat | None:
    """Gives the errand if it is yet to be run. If the repository refuses, the turn fails."""
    assert turn.task_id and session.profile
    dispatch = tx.get(Dispatch, turn.task_id)
    if dispatch.status is not DispatchStatus.OPENING:
        return None
    assert dispatch.item_id and dispatch.repository
    item, finding = tx.get(Item, dispatch.item_id), claim.found(dispatch.id)
    if finding is None:
        # From here on there may be something on this machine's disk, so the seat stays on it.
        node = tx.peek(Node, claim.node_id)
        turn.machine = dispatch.machine = node.host if node else turn.machine
        session.profile = msgspec.structs.replace(session.profile, machine=turn.machine)
        fields = chores.about(item, dispatch.repository, dispatch.id)
        return OpenSeat(**fields, member=dispatch.member)
    if not (finding.ok and (branch := finding.branch)):
        dispatch.status = DispatchStatus.REFUSED
        ending.fail(tx, turn, storable(finding.text), final=True)
        return None
    dispatch.status, dispatch.worktree = DispatchStatus.WORKING, branch.worktree
    dispatch.base = branch.base
    worktree = Worktree(branch.checkout, f"{item.branches}/{dispatch.member}")
    session.profile = msgspec.structs.replace(
        session.profile, folder=branch.worktree, worktree=worktree
    )
    emit(tx, tx.get(Run, turn.run_id), "dispatch.opened", taskId=dispatch.id)
    return None
