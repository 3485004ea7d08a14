"""What the whole embedded stack uses while it has nothing to do, after one run."""

import argparse
import sys
import time

from bench import report, rig
from rota import Client
from rota_local.spares import IDLE_SECONDS

MOST_PERCENT, MOST_MB = 1, 350
SETTLING_SECONDS = IDLE_SECONDS + 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    seconds = parser.parse_args().seconds
    rig.prepare()
    with (
        rig.scratch_folder() as home,
        rig.model_server() as model,
        rig.rota_stack(home, model.url) as stack,
    ):
        client = Client(stack.url, stack.token)
        if (run := client.wait(client.start("strategy-room", "Go.").id)).status != "completed":
            raise rig.Failed(f"the run is {run.status}: {run.error}")
        # Unlike the operator's, such a token is checked against the database.
        Client(stack.url, client.access.make_token("reader", "viewer").token).runs()
        time.sleep(SETTLING_SECONDS)
        before = {role: rig.cpu_seconds(each) for role, each in stack.processes().items()}
        time.sleep(seconds)
        used = {
            role: (
                (rig.cpu_seconds(members) - before[role]) * 100 / seconds,
                # A page that several processes share is counted once.
                sum(member.memory_full_info().pss for member in members) / 2**20,
            )
            for role, members in stack.processes().items()
        }
    percent, megabytes = used["all"] = tuple(map(sum, zip(*used.values(), strict=True)))
    columns = ("", f"% of a core (under {MOST_PERCENT})", f"PSS, MB (under {MOST_MB})")
    rows = ((role, f"{cpu:.2f}", f"{pss:.0f}") for role, (cpu, pss) in used.items())
    print(report.table(columns, rows))
    sys.exit(percent >= MOST_PERCENT or megabytes >= MOST_MB)


if __name__ == "__main__":
    main()
