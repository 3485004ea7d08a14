"""What the import contracts cannot see."""

import ast
from pathlib import Path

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
