"""What a file's name says about it. Light enough for the command to import."""

import os
import re
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

TEXT, MARKDOWN, BINARY = "text/plain", "text/markdown", "application/octet-stream"
_OFFICE = "application/vnd.openxmlformats-officedocument"
DOCUMENTS = {
    ".pdf": "application/pdf",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".csv": "text/csv",
}
IMAGES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
_BY_ENDING = DOCUMENTS | IMAGES
_BY_ENDING |= {".txt": TEXT, ".md": MARKDOWN, ".html": "text/html"}
_BY_ENDING |= {".json": "application/json", ".zip": "application/zip"}

# Git, shells, editors and coding CLIs run what these name without being asked to.
_FOR_PEOPLE = frozenset(
    {".envrc", ".vscode", ".idea", ".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml"}
    | {".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshrc", ".zshenv", ".zprofile"}
)
_FOR_MEMBERS_TOO = frozenset(
    {".git", ".gitconfig", ".hg", ".ssh", ".mcp.json"}
    | {".claude", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"}
)
STARTUP_NAMES = _FOR_PEOPLE | _FOR_MEMBERS_TOO
# Folders that programs fill, and can fill again.
CACHE_NAMES = frozenset(
    {".venv", "node_modules", "__pycache__", ".cache", ".tox", ".nox"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
CACHE_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})  # Found in such a folder.
# Caches too, if git ignores them. Not `build` or `dist`, where a result may have been put.
_CACHES_IF_IGNORED = (
    *CACHE_NAMES,
    *("*.pyc", "*.egg-info", "venv", ".coverage", ".hypothesis", ".gradle", ".next", ".turbo"),
    *(".parcel-cache", ".eslintcache", "*.tsbuildinfo", "*.o", "*.class", ".DS_Store"),
)
_EXAMPLES = frozenset({"example", "sample", "template", "dist"})


def media_type_of(name: str) -> str:
    """The same on every machine, which the system's own table is not."""
    return _BY_ENDING.get(PurePosixPath(name).suffix.lower(), BINARY)


def document_file_name(title: str) -> str:
    """For a delivered text, whose title may hold anything."""
    stem = re.sub(r"[^\w .,()-]+", "-", title).strip(" .-")[:60].removesuffix(".md")
    return f"{stem or 'document'}.md"


def is_document(media_type: str) -> bool:
    return media_type in DOCUMENTS.values()


def is_image(media_type: str) -> bool:
    return media_type in IMAGES.values()


def is_env_file(name: str) -> bool:
    """`.env` and `.env.*`, which hold a project's secrets unless they are examples."""
    name = name.casefold()
    return name == ".env" or (name.startswith(".env.") and _EXAMPLES.isdisjoint(name.split(".")))


def is_ignored_cache(worktree: Path, path: Path) -> bool:
    """Whether this relative path, which git ignores, holds no work."""
    named = any(fnmatchcase(part, cache) for part in path.parts for cache in _CACHES_IF_IGNORED)
    # A folder that ignores itself, as a virtual environment does, is listed by what it holds.
    folders = (path, *path.parents[:-1])
    marks = (worktree / folder / mark for folder in folders for mark in CACHE_MARKS)
    return named or any(map(os.path.lexists, marks))


def guarded_names(*, for_review: bool) -> frozenset[str]:
    """No person works in a worktree of Rota's: what is made there reaches them as a commit."""
    return _FOR_MEMBERS_TOO if for_review else STARTUP_NAMES


def could_run_unasked(path: str, *, for_review: bool = False) -> bool:
    """Whether writing this relative path could make a program run outside any sandbox."""
    # Some file systems ignore letter case and invisible characters.
    plain = "".join(c for c in path if c.isascii() or unicodedata.category(c) != "Cf")
    names = plain.casefold().split("/")
    # A file named HEAD is what makes git take a plain folder for a repository, settings and all.
    return names[-1] == "head" or not guarded_names(for_review=for_review).isdisjoint(names)


def is_git_directory(has: Callable[[str], bool]) -> bool:
    """By the names in a folder, which need not be called .git."""
    return has("HEAD") and (has("objects") or has("commondir"))
