"""The parts of the manual that are written from the code. `python -m docs.generate` saves them."""

import json
import re
from pathlib import Path

from docs.generate import commands, endpoints, limits, settings, team_file
from rota_services.teams.files import json_schema

REFERENCE = Path(__file__).parents[1] / "reference"
_NOTICE = "<!-- Written by `python -m docs.generate`. Change the code, not this page. -->\n\n"
_MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def pages() -> dict[Path, str]:
    """Each file, with the text that it should have."""
    return {
        REFERENCE / "commands.md": _NOTICE + commands.page(),
        REFERENCE / "endpoints.md": _NOTICE + endpoints.page(),
        REFERENCE / "limits.md": _NOTICE + limits.page(),
        REFERENCE / "team.schema.json": json.dumps(json_schema(), indent=2) + "\n",
        REFERENCE / "settings.md": _filled(REFERENCE / "settings.md", settings.tables()),
        REFERENCE / "team-file.md": _filled(REFERENCE / "team-file.md", team_file.tables()),
    }


def _filled(page: Path, tables: dict[str, str]) -> str:
    """A page that is written by hand has a pair of marks for each table."""
    text = page.read_text("utf-8")
    if unplaced := tables.keys() - {mark[2] for mark in _MARKED.finditer(text)}:
        raise LookupError(f"{page.name} has no mark for the table {min(unplaced)}")
    return _MARKED.sub(lambda mark: f"{mark[1]}\n{tables[mark[2]]}\n{mark[3]}", text)
