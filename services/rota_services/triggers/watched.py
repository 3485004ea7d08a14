"""The places that file triggers watch. A team changes them only through `files`.

Its commands, coding CLIs and tool servers see them read-only, and `files` announces each change
before it makes it. So every other change there is somebody else's.
"""

import fnmatch
import re
from pathlib import PurePosixPath

from rota_services.db.schema.triggers import Trigger, TriggerKind
from rota_services.db.statements import matching
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.teams.roster import Roster

_OF_TEAM = matching(Trigger, ("team_id", "kind", "enabled"), ())
_PLAIN_FOLDERS = re.compile(r"(?:(?!\.\./)[^*?\[/]+/)*")


def triggers_of(tx: Tx, team_id: str) -> tuple[Trigger, ...]:
    return tuple(tx.read(_OF_TEAM, team_id=team_id, kind=TriggerKind.FILE, enabled=True))


def concerns(trigger: Trigger, path: str, relative_path: str) -> bool:
    pattern = trigger.config.get("pattern", "*")
    spellings = (pattern, pattern.replace("**/", ""))
    matches = any(fnmatch.fnmatchcase(relative_path, spelling) for spelling in spellings)
    return matches and trigger.config.get("path", "") in path


def scope_of(trigger: Trigger) -> tuple[str | None, ...]:
    """All that decides which files it watches."""
    return trigger.folder, trigger.config.get("pattern"), trigger.config.get("path")


def place_of(trigger: Trigger) -> PurePosixPath:
    """The innermost folder that holds all that its pattern can match."""
    start = _PLAIN_FOLDERS.match(trigger.config.get("pattern", ""))
    return PurePosixPath(str(trigger.folder), start[0] if start else "")


def check_room(team: Roster, trigger: Trigger) -> None:
    """Refuses one that would leave a member no way to write in its own folder."""
    if not (trigger.enabled and trigger.folder):
        return
    place, nursery = place_of(trigger), team.charter.new_members_in
    advice = "Watch a folder of its own, such as inbox/, by the trigger's `folder` or `pattern`"
    if nursery and (PurePosixPath(nursery).is_relative_to(place) or place.is_relative_to(nursery)):
        raise Invalid(f"The trigger watches {place}, where new members get folders. {advice}.")
    for seat in team.seats.values():
        profile = seat.profile
        here = (profile.machine or str(trigger.machine)).lower() == trigger.machine
        covered = here and profile.folder and PurePosixPath(profile.folder).is_relative_to(place)
        if covered and (profile.cli or ("shell" in profile.tools and "files" not in profile.tools)):
            other_way = "" if profile.cli else f", or give {seat.name} the tool `files`"
            raise Invalid(
                f"The trigger watches {place}, which is then read-only to commands and coding "
                f"CLIs, so {seat.name} could write nothing in its folder. {advice}{other_way}."
            )
