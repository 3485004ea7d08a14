"""Bodies and query strings that several endpoints take."""

from typing import Annotated

from msgspec import Meta

from rota_api.endpoints import Input, Params
from rota_api.shapes import FullPath, Machine, Prose, Reference, Tolerant
from rota_services.chat.actions import HISTORY
from rota_services.teams import host_access
from rota_services.teams.provisioning import Post
from rota_services.teams.spec import TeamSpec
from rota_services.teams.templates import read_team


class OriginInput(Input):
    directory: FullPath
    home: FullPath | None = None
    machine: Machine | None = None


class TeamFileInput(Input):
    source: str
    origin: OriginInput | None = None
    file_name: Annotated[str, Meta(max_length=4096)] | None = None

    def spec(self) -> TeamSpec:
        spec = read_team(self.source, self.file_name or "team file")
        if at := self.origin:
            host_access.anchor_paths(spec, host_access.Origin(at.directory, at.home, at.machine))
        return spec


class MemberInput(Tolerant):
    app_id: Reference
    member_name: Annotated[str, Meta(max_length=200)] = ""
    role: Prose = ""
    duty: Prose | None = None
    share: bool = False
    accepts_checks: Annotated[bool, Meta(description="Only a later PATCH can turn it off.")] = True

    def __post_init__(self) -> None:
        if not self.accepts_checks:
            raise ValueError("Seat the member first, then PATCH its `acceptsChecks`")

    def post(self) -> Post:
        return Post(
            name=self.member_name,
            role=self.role,
            duty=self.duty or "",
            agent_id=self.app_id,
            share=self.share,
        )


class ChatInput(Input):
    message: str


class HistoryParams(Params):
    limit: Annotated[int, Meta(ge=1, le=1000)] = HISTORY
