"""The git work on an item: opening and closing seats, merging what they hold, and shipping."""

from contextlib import suppress

from rota_services.db.schema.items import Repository
from rota_services.engine.moves import Branch, Finding, GitErrand, Ship
from rota_services.errors import Invalid, Refusal
from rota_services.settings import settings
from rota_services.text import storable
from rota_workers.errands.seats import trunk
from rota_workers.errands.seats.locating import store_of
from rota_workers.errands.seats.seat import Seat


def run_git_errand(errand: GitErrand) -> Finding:
    branch = None
    try:
        with store_of(errand.space_id, errand.repository, errand.branches) as store:
            branch = Branch(settings().machine, str(store.checkout))
            if isinstance(errand, Ship):
                store.refresh()
                store.ship(errand.commit)
                return Finding(errand.key, ok=True, branch=trunk.describe(store, branch))
            seat = Seat(store, errand.member)
            try:
                seat.do(errand)
            except (Refusal, OSError):
                with suppress(Refusal):  # Whatever went wrong first is what to tell.
                    branch = seat.standing(branch)
                raise
            return Finding(errand.key, ok=True, branch=seat.standing(branch))
    except (Refusal, OSError) as error:
        return Finding(errand.key, ok=False, text=_one_line(error), branch=branch)


def fix_start(space_id: str, repository: Repository, branches: str) -> None:
    try:
        with store_of(space_id, repository, branches) as store:
            store.refresh()
            trunk.cut(store)
    except OSError as error:
        raise Invalid(_one_line(error)) from None


def _one_line(error: Refusal | OSError) -> str:
    is_disk = isinstance(error, OSError)
    text = f"The disk of {settings().machine} refused: {error}" if is_disk else str(error)
    return storable(" ".join(text.split()))
