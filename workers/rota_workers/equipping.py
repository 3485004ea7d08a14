"""Assembles what a member works with in one turn: its tools, its folder and its skills."""

from pathlib import Path

from rota_services.decisions.approvals import with_approvals
from rota_services.engine.folders import can_write
from rota_services.engine.moves import Equipment, ListTools
from rota_services.settings import settings
from rota_services.text import storable
from rota_workers.errands.verify import require_runnable
from rota_workers.guards.git import checkout_above
from rota_workers.guards.servers import refuse_exposed
from rota_workers.sandbox import why_no_sandbox
from rota_workers.skills import find_skills, skill_notes, skill_tool
from rota_workers.tools.toolbox import Toolbox
from rota_workers.watched_folders import watched_in
from rota_workers.workplace import START_TAG, borrowed_paths, real_folder


def equip(toolbox: Toolbox, wanted: ListTools) -> Equipment:
    """Raises a Refusal, which fails the turn before any money is spent."""
    folder, skills, profile = real_folder(wanted), find_skills(wanted), wanted.profile
    if wanted.verify:
        require_runnable(wanted.verify, wanted)
    works_there = folder and can_write(profile)
    if folder and works_there:
        refuse_exposed(Path(folder), wanted)
    tools = with_approvals(toolbox.open(wanted), wanted)
    notes = []
    if works_there:
        tree = f", a git worktree on branch {profile.worktree.branch}" if profile.worktree else ""
        advice = " Commit your work there." if tree else ""
        notes.append(f"You work in the folder {folder}{tree}.{advice}")
    if borrowed_paths(wanted):
        notes.append(f"`git diff {START_TAG}` shows the item's work so far. Do not push or stash.")
    if folder and (profile.cli or "shell" in wanted.granted) and _is_cut_off(Path(folder)):
        notes.append(
            "That folder is part of a larger git repository, which the sandbox hides, so git "
            "commands fail there. Do not run `git init`: change the files, and say which."
        )
    if folder and works_there and (watched := watched_in(folder, wanted)):
        how = " Write or move files there with `files`." if "files" in wanted.granted else ""
        notes.append(f"Watched for changes, and read-only to commands: {', '.join(watched)}.{how}")
    if skills:
        notes.append(skill_notes(skills, has_tool=not profile.cli))
        tools += () if profile.cli else (toolbox.add(skill_tool(skills)),)
    writes_to = (settings().machine, folder) if folder and (works_there or wanted.verify) else None
    return Equipment(tools, storable("\n\n".join(notes)), writes_to)


def _is_cut_off(folder: Path) -> bool:
    inside = checkout_above(folder) is not None and not (folder / ".git").exists()
    return inside and not why_no_sandbox()
