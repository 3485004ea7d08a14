"""All that a folder's files say. Reading them needs no database."""

import io
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from rota_services.db.schema.items import Gate
from rota_services.errors import Invalid
from rota_services.items.folder import lines, names, rows, team_md
from rota_services.items.folder.lines import Remark
from rota_services.phrases import quoted
from rota_services.teams.mistakes import LineMistake
from rota_services.teams.stage_spec import Staging
from rota_services.teams.yaml_tree import Node
from rota_services.text import storable

MOST_ITEMS = 20_000
_LARGEST_DOCUMENT = 2**20


@dataclass
class History:
    """One item's lines. The last wins."""

    last: rows.Snapshot
    times: set[datetime] = field(default_factory=set)
    decided: dict[Gate, None] = field(default_factory=dict)  # Each once, in order.


@dataclass
class Contents:
    team: team_md.TeamEntry
    tree: Node  # Of TEAM.md, for its lines.
    paused: bool
    items: dict[str, History]
    posts: list[rows.Post]
    runs: list[rows.Ran]
    remarks: list[Remark]


def unpack(packed: dict[str, bytes]) -> dict[str, bytes]:
    files, room = {}, names.MOST_BYTES
    for name, data in packed.items():
        if name not in names.FILES:
            raise Invalid(f"{quoted(name)} is not one of {', '.join(names.FILES)}.")
        stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            files[name] = stream.decompress(data, room + 1)
        except zlib.error:
            raise Invalid(f"{name} must be sent as gzip.") from None
        if (room := room - len(files[name])) < 0:
            raise Invalid(names.TOO_LARGE)
        if not stream.eof or stream.unused_data:
            raise Invalid(f"{name} must be sent as one whole gzip stream.")
        if name in (names.TEAM, names.STATE) and len(files[name]) > _LARGEST_DOCUMENT:
            raise Invalid(f"{name} may take {_LARGEST_DOCUMENT // 2**20} MB at most.")
    return files


def read(files: dict[str, bytes]) -> Contents:
    if names.TEAM not in files:
        raise Invalid(f"A team's folder needs a {names.TEAM}.")
    try:
        team, tree, oddities = team_md.read(_text(files, names.TEAM))
    except LineMistake as mistake:
        raise refusal(mistake) from None
    if state := _text(files, names.STATE):
        team.about["state"] = state
    remarks = [Remark(names.TEAM, each.line, str(each)) for each in oddities]
    plan = Staging.model_construct(stages=team.stages, gates=team.gates)
    plan.gates = team.gates = list(map(plan.spelled, team.gates))
    board, channel, runs = (files.get(n, b"") for n in (names.BOARD, names.CHANNEL, names.RUNS))
    items = _histories(lines.read(names.BOARD, board, partial(rows.snapshot, plan), remarks))
    for last in (history.last for history in items.values()):
        remarks += [Remark(names.BOARD, last.line, reason) for reason in last.mended]
    posts = lines.read(names.CHANNEL, channel, rows.post, remarks)
    ran = lines.read(names.RUNS, runs, rows.run, remarks)
    return Contents(team, tree, names.DISABLED in files, items, posts, ran, remarks)


def refusal(mistake: LineMistake) -> Invalid:
    return Invalid(" ".join(f"{names.TEAM}:{mistake.line}: {mistake}".splitlines()))


def _histories(snapshots: list[rows.Snapshot]) -> dict[str, History]:
    items: dict[str, History] = {}
    for each in snapshots:
        history = items.setdefault(each.key, History(each))
        history.last = each
        history.times.add(each.at)
        history.decided |= dict.fromkeys(each.decided)
    return items


def _text(files: dict[str, bytes], name: str) -> str:
    try:
        return storable(io.TextIOWrapper(io.BytesIO(files.get(name, b"")), "utf-8-sig").read())
    except UnicodeDecodeError:
        raise Invalid(f"{name} is not UTF-8 text. Save it as UTF-8, and try again.") from None
