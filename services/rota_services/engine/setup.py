"""The fixed part of a session's requests: its seat, its system prompt and its team tools."""

import dataclasses
import zlib

import msgspec

from rota_services.chat import talk
from rota_services.db.schema.journal import Purpose, Session
from rota_services.db.schema.organisation import Profile
from rota_services.db.schema.work import Run, RunKind
from rota_services.engine import folders, journal, prompts
from rota_services.engine.moves import Equipment
from rota_services.models.calls import Tool
from rota_services.teams.roster import Roster, Seat
from rota_services.tools.base import Place
from rota_services.tools.table import TEAM_TOOLS

_NAMING_TOKENS = 1000  # Room for a model that reasons first.


@dataclasses.dataclass(frozen=True)
class Setup:
    system: str
    tools: tuple[Tool, ...]
    size: int
    checksum: int

    @classmethod
    def of(cls, system: str, tools: tuple[Tool, ...] = ()) -> "Setup":
        return cls("", (), journal.size(""), 0)._plus(system, tools)

    def equipped(self, equipment: Equipment) -> "Setup":
        notes = equipment.notes and f"\n\n{equipment.notes}"
        return self._plus(notes, tuple(tool.offer for tool in equipment.tools))

    def _plus(self, text: str, tools: tuple[Tool, ...]) -> "Setup":
        added = text.encode() + msgspec.json.encode(tools)
        checksum = zlib.crc32(added, self.checksum)
        return Setup(self.system + text, self.tools + tools, self.size + len(added), checksum)


_ASIDES = {Purpose.ADVICE: Setup.of(prompts.ADVISOR), Purpose.NAMING: Setup.of(prompts.NAMER)}


def seat_of(team: Roster, session: Session) -> Seat | None:
    """None if its member has left. A call made on the side has none of the member's tools."""
    seat = team.seats.get(session.agent_id)
    if seat and (own := session.profile) and not team.charter.is_staged:
        # A fork chose only these. The rest is as it is now, so a grant can be taken away.
        cli = own.cli and seat.profile.cli
        profile = msgspec.structs.replace(
            seat.profile, model=own.model, instructions=own.instructions, cli=cli
        )
    elif seat and session.profile:
        profile = session.profile
    elif seat and session.purpose is Purpose.ADVICE:
        profile = Profile(model=session.model, max_tokens=seat.profile.max_tokens)
    elif seat and session.purpose is Purpose.NAMING:
        profile = Profile(model=seat.profile.model, max_tokens=_NAMING_TOKENS)
    else:
        return seat
    return dataclasses.replace(seat, profile=profile)


def setup_for(team: Roster, seat: Seat, session: Session, run: Run, *, plain: bool) -> Setup:
    if aside := _ASIDES.get(session.purpose):
        return aside
    place = Place(
        plain=plain,
        on_task=session.purpose is Purpose.TASK,
        in_chat=talk.is_chat(session, run),
        on_board=(run.kind is not RunKind.GOAL or run.standing) and not team.hidden,
        seated=session.seated,
        has_files=folders.can_make_files(seat),
        vouches=not seat.profile.has_model,
    )
    with_tools = not journal.job_of(session, run).concluding
    key = (Setup, seat.agent_id, seat.profile.instructions, place, with_tools)
    if key not in team.derived:
        offers = (tool.offer(team, seat, place) for tool in TEAM_TOOLS.values() if with_tools)
        tools = tuple(filter(None, offers))
        delegates = team.delegates_of(seat) if any(t.name == "delegate" for t in tools) else []
        system = prompts.system(team, seat, delegates, plain=plain, in_chat=place.in_chat)
        team.derived[key] = Setup.of(system, tools)
    setup: Setup = team.derived[key]
    return setup
