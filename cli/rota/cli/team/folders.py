"""rota team import and export. The files are read and written here; the server does the rest."""

import gzip
import os
import re
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rota.cli.arguments import Parser
from rota.cli.exits import Exit
from rota.cli.here import existing_folder, this_machine
from rota.cli.output import note, one_line, say
from rota.cli.team.printing import Row, say_answer
from rota.cli.team.sending import Server, server
from rota.errors import RotaError
from rota_services.errors import Conflict, Invalid, Refusal
from rota_services.items.folder import names
from rota_services.phrases import counted

T = TypeVar("T")

_WORK_SECONDS = 180
_VAULTS_TEAMS = ("persona", "teams")
_NOT_IN_NAMES = re.compile(r"^\.|[^\w .-]")


def import_options(parser: Parser) -> None:
    add = parser.add_argument
    add("directory", metavar="DIR", help="a team's folder, or a folder of those")
    add("--update", action="store_true", help="add to a team that exists, and change it to match")
    add("--unattended", action="store_true", help="let coding CLIs run commands without asking")
    add("--dry-run", action="store_true", help="only show what would be done")
    help = "the repositories that items' `path` picks from; default: the vault's, or ./workspaces"
    add("--workspaces", metavar="DIR", help=help)
    parser.add_json("what was done")


def import_(args: Namespace) -> Exit:
    root = Path(existing_folder(args.directory))
    candidates = [root] if os.path.lexists(root / names.TEAM) else sorted(root.glob("[!.]*"))
    folders = {
        str(Path(args.directory) / each.relative_to(root)): each
        for each in candidates
        if os.path.lexists(each / names.TEAM)
    }
    if not folders:
        raise Invalid(f"There is no {names.TEAM} in {args.directory}, or in any folder in it.")
    named = args.workspaces and existing_folder(args.workspaces)

    def send(reached: Server, folder: Path) -> Row:
        arguments = _read(folder, root) | _workspaces(folder, named)
        arguments |= {"machine": this_machine(), "update": args.update, "dryRun": args.dry_run}
        arguments |= {"unattended": args.unattended}
        answer: Row = reached.send("import", arguments, _WORK_SECONDS)
        return answer

    with server() as reached:
        return _each(args, folders, lambda folder: send(reached, folder), _say_imported)


def export_options(parser: Parser) -> None:
    add = parser.add_argument
    add("directory", metavar="DIR", help="each team gets a folder in it")
    add("--team", action="append", help="only this team; DIR may then be its own folder")
    add("--force", action="store_true", help="replace a team's files that differ")
    parser.add_json("what was done")


def export(args: Namespace) -> Exit:
    root = Path(args.directory).expanduser()
    is_a_teams = os.path.lexists(root / names.TEAM)
    is_one = len(args.team or ()) == 1
    if is_a_teams and not is_one:
        raise Invalid(f"{root} is one team's folder. Name that team with --team.")

    def save(reached: Server, team: str) -> Row:
        answer = reached.send("export", {"team": team}, _WORK_SECONDS)
        name = _NOT_IN_NAMES.sub(lambda found: f"%{ord(found[0]):02X}", answer["team"])
        is_own = is_one and (is_a_teams or root.resolve().name == name)
        target = root.resolve() if is_own else root.resolve() / name
        files = {name: text.encode() for name, text in answer.pop("files").items()}
        action = _write(target, files, force=args.force)
        return {**answer, "action": action, "folder": str(root if is_own else root / name)}

    with server() as reached:
        teams = args.team or [each["team"] for each in reached.send("list", {})["teams"]]
        if not teams:
            note("There are no teams to export.")
        return _each(args, {t: t for t in teams}, lambda team: save(reached, team), _say_exported)


def _each(
    args: Namespace,
    jobs: dict[str, T],
    do: Callable[[T], Row],
    tell: Callable[[Namespace, Row], None],
) -> Exit:
    """One that is refused does not stop the others."""
    answers = []
    for source, job in jobs.items():
        try:
            answers.append({"source": source} | do(job))
        except (RotaError, Refusal, OSError) as error:
            answers.append({"source": source, "error": str(error)})
            note(one_line(f"team: refused: {source}: {error}"))
        else:
            if not args.json:
                tell(args, answers[-1])
    if args.json:
        say_answer(answers)
    return Exit.FAILED if any("error" in answer for answer in answers) else Exit.OK


def _say_imported(args: Namespace, done: Row) -> None:
    added = ", ".join(counted(count, name[:-1]) for name, count in done["added"].items())
    line = f"{done['action']} {done['team']}" + f": added {added}" * any(done["added"].values())
    say(one_line(line + " (dry run)" * args.dry_run))
    if done["action"] == "created" and done["workspaces"]:
        say(f"  its repositories are in {one_line(done['workspaces'])}")
    for change in done["changes"]:
        say(f"  {one_line(change)}")
    for each in done["remarks"]:
        where = ":".join(map(str, filter(None, (Path(done["source"], each["file"]), each["line"]))))
        say(f"  {one_line(f'{where}: ' + 'skipped: ' * each['skipped'] + each['reason'])}")


def _say_exported(args: Namespace, done: Row) -> None:
    say(one_line(f"{done['action']} {done['folder']}"))
    if done["leftOut"]:
        say(f"  the format has no place for {', '.join(done['leftOut'])}; keep the team file")


def _read(folder: Path, root: Path) -> Row:
    files, room = {}, names.MOST_BYTES
    for name in names.FILES:
        if not os.path.lexists(path := folder / name):
            continue
        if not _inside(path, root).is_file():
            raise Conflict(f"{name} is not a file.")
        with path.open("rb") as file:
            data = file.read(room + 1)
        if (room := room - len(data)) < 0:
            raise Invalid(names.TOO_LARGE)
        files[name] = gzip.compress(data, 6)
    if sum(map(len, files.values())) > names.MOST_PACKED:
        raise Invalid(names.TOO_LARGE)
    running = sorted(path.name for path in _inside(folder / names.RUNNING, root).glob("*.json"))
    return {"directory": folder.name, "files": files, "running": running}


def _inside(path: Path, root: Path) -> Path:
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise Conflict(f"{path.name} leads out of {root}. Put the file itself there.")
    return path


def _workspaces(folder: Path, named: str | None) -> Row:
    if named:
        return {"workspaces": named}
    in_vault = folder.parent.parts[-2:] == _VAULTS_TEAMS
    path = (folder.parents[2] if in_vault else Path.cwd()) / "workspaces"
    how = "found" if in_vault or path.is_dir() else "assumed"
    return {"workspaces": str(path), "workspacesIs": how}


def _write(target: Path, files: dict[str, bytes], *, force: bool) -> str:
    """The folder is made beside its place, with the other files of the old, and then moved in."""
    if target.is_symlink():
        raise Conflict(f"{target} is a link. Export to the folder itself.")
    paths = (target / name for name in names.FILES)
    old = {p.name: _inside(p, target).read_bytes() for p in paths if os.path.lexists(p)}
    if old == files:
        return "unchanged"
    if not old and any(target.glob("*")):
        raise Conflict(f"{target} holds other things than a team. Export to another folder.")
    if old and not force:
        raise Conflict(f"{target} has other contents, which may be newer. --force replaces them.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".rota-export-", dir=target.parent) as scratch:
        new, aside = Path(scratch, "new"), Path(scratch, "old")
        if target.exists():
            shutil.copytree(target, new, symlinks=True)
        new.mkdir(exist_ok=True)
        for name in old:
            (new / name).unlink()
        for name, data in files.items():
            with (new / name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        try:
            if target.exists():
                target.rename(aside)
            new.rename(target)
        finally:
            if aside.exists() and not target.exists():
                aside.rename(target)
    return "wrote"
