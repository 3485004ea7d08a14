"""The Python function that the chaos run's clerk calls."""

import time
from pathlib import Path


def pay(file: str, seconds: float, note: str = "") -> str:
    """Add a line to a ledger, and be slow to say so."""
    with Path(file).open("a") as ledger:
        ledger.write("paid\n")
    time.sleep(seconds)
    return "paid"
