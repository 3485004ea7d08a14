import subprocess
import uuid

import psutil

from rota.testing import UseTools, eventually
from tests.support.teams import apply, said_by

HERE, BARE = "here", "bare"
MARKER = "marker-of-a-secret"


def member(name="lead", folder=None, **keys):
    place = {"folder": str(folder)} if folder else {}
    return {"name": name, "tools": ["shell"], "machine": HERE, **place, **keys}


def lone(client, folder=None, **keys):
    return apply(client, member(folder=folder, **keys))


def sh(command, **arguments):
    return "shell", {"command": command, **arguments}


def calls(tool, **arguments):
    return UseTools((tool, arguments))


def finish(client, team, **keys):
    run = client.wait(client.start(team, "Go", **keys).id, timeout=60)
    assert (run.status, run.error) == ("completed", None)
    return run


def results_of(model, name):
    return [m["text"] for m in said_by(model, name)[-1].messages if m["call_id"]]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    command = ["git", *identity, "-C", str(folder), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def repository(folder):
    git(folder, "init", "-q", "-b", "main")
    (folder / "a.txt").write_text("one\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


class Stubborn:
    """A command that ignores SIGTERM, with a child and a daemon that do too."""

    def __init__(self, daemon=True):
        self._name, self._count = f"stubborn-{uuid.uuid4().hex}", 2 + daemon
        one = f"bash -c 'exec -a {self._name} sleep 300'"
        self.command = f"trap '' TERM; {f'setsid {one} & ' if daemon else ''}{one} & {one}"

    def alive(self):
        found = psutil.process_iter(["cmdline"])
        return [each for each in found if (each.info["cmdline"] or [""])[0] == self._name]

    def await_running(self):
        eventually(lambda: len(self.alive()) == self._count, what="the command's processes")


def standing(client, run):
    listed = client.request("GET", f"/api/runs/{run.id}/files")
    return sorted(file["path"].rpartition("/")[2] for file in listed)


def delivering(command, *paths):
    return UseTools(sh(command), ("report", {"summary": "Done", "artifacts": list(paths)}))


def delivered(client, run):
    last = (each for each in client.artifacts(run.id) if not each.replaced)
    return [b"".join(client.download(run.id, each)) for each in last]


def send_back(client):
    client.answer(client.decisions()[0].id, "rework", text="Again")
    return client.wait(client.runs()[0].id)
