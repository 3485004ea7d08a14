"""Runs every benchmark, or those named, and rewrites their parts of results.md and the chart."""

import argparse
import ast
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from bench import report, rig

HERE = Path(__file__).parent
RESULTS, CHART = HERE / "results.md", HERE / "chart.svg"
# Each with the options that keep the whole to about 80 minutes on two cores.
BENCHMARKS = {
    "fanout": "--seconds 5 --warmup 16 --limit 120",
    "interruptions": "--peers rota dbos langgraph agno",
    **dict.fromkeys(("promises", "chaos", "scale", "idle", "startup", "capacity"), ""),
    **dict.fromkeys(("model_calls", "board", "tools", "shell", "reads", "schedules"), ""),
    **dict.fromkeys(("team_command", "access", "spaces", "backup", "console", "guests"), ""),
    **dict.fromkeys(("forks", "notes", "plugs"), ""),
}
HEAD = f"""# Results

Written by `python -m bench`, on {report.machine()}.
[Workloads and method](README.md).

"""


def measure(name: str) -> tuple[str, bool]:
    """Its part of the results, and whether it met its limits."""
    words = ["-m", f"bench.{name}", *BENCHMARKS[name].split()]
    with rig.scratch_folder() as folder:
        samples = folder / "samples.json"
        saving = ["--json", samples] if name == "fanout" else []
        done = subprocess.run([sys.executable, *words, *saving], stdout=subprocess.PIPE, text=True)
        if samples.exists():
            subprocess.run(["uv", "run", "-q", HERE / "chart.py", samples, CHART], check=True)
    about = ast.get_docstring(ast.parse(Path(find_spec(f"bench.{name}").origin).read_text()))
    verdict = "**failed, or missed a limit**" if done.returncode else "passed"
    figures = done.stdout.replace(f"{report.machine()}\n", "").strip()
    part = f"## {name}\n\n{about}\n\n`python {' '.join(words)}` {verdict}:\n\n{figures}\n\n"
    return part, not done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark named {unknown.pop()}")
    earlier = f"{RESULTS.read_text()}\n" if RESULTS.exists() else ""
    parts = {part.split()[1]: part for part in re.split(r"(?m)^(?=## )", earlier)[1:]}
    passed = []
    for name in names:
        parts[name], met = measure(name)
        passed.append(met)
        print(parts[name], flush=True)
        whole = HEAD + "".join(parts.get(each, "") for each in BENCHMARKS)
        RESULTS.write_text(whole.removesuffix("\n"))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
