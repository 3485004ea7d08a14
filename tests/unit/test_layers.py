"""What the import contracts cannot see."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import rota_api

READ_NO_ROWS = {"perform", "now"}


def test_the_api_reaches_rows_only_through_the_services():
    root = Path(rota_api.__file__).parent
    uses = [
        (f"{path.relative_to(root)}:{node.lineno}", node.attr)
        for path in root.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in ("tx", "Tx")
    ]

    assert uses
    assert [f"{place}: tx.{name}" for place, name in uses if name not in READ_NO_ROWS] == []


@pytest.mark.parametrize(
    "module",
    [
        "rota_services.files.converter",
        "rota_workers.tools.web.readable",
        "rota_workers.tools.servers.functions",
    ],
)
def test_a_child_that_a_tool_waits_for_starts_without_the_database_layer(module):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert module in loaded and "sqlalchemy" not in loaded
