"""The protocol between the engine and whatever runs a turn."""

from decimal import Decimal

from msgspec import Struct

from rota_services.db.schema.items import Repository
from rota_services.db.schema.journal import CliSession, Fee
from rota_services.db.schema.organisation import Cli, Profile, Worktree
from rota_services.db.schema.triggers import Trigger
from rota_services.models.calls import Message, Stored, Tool, ToolCall, Usage
from rota_services.models.catalog import ModelInfo
from rota_services.teams.neighbours import OthersServer
from rota_services.teams.tool_servers import ToolServer


class OutsideTool(Struct, frozen=True):
    """A tool that a node runs, because its effects lie outside Rota's database."""

    offer: Tool
    needs_approval: bool = False
    fee: Fee | None = None
    warning: str = ""  # For the person who is asked to allow a call.


class ToolOutput(Struct, frozen=True):
    text: str
    is_error: bool = False
    images: tuple[Stored, ...] = ()
    written: dict[str, Stored | None] = {}  # Thread files, stored with the step. None: deleted.
    read: dict[str, int] = {}  # The versions of thread files that it read.
    usd: Decimal | None = None  # What it cost. None: unknown, so its whole fee is charged.
    usage: Usage = Usage()
    retry_after: float | None = None  # The pause that the provider of its fee's model asked for.


class Equipment(Struct, frozen=True):
    """What a node has found that the member can work with."""

    tools: tuple[OutsideTool, ...] = ()
    notes: str = ""  # For the system prompt: where it works, and its skills.
    # The machine, and the real path, that it can write to and so must have to itself.
    writes_to: tuple[str, str] | None = None


class Deliver(Struct, frozen=True):
    """Copy files from where the member works into the server's store."""

    key: str
    paths: tuple[str, ...]


class Verify(Struct, frozen=True):
    """Take again any delivered files that have changed, then run a command where they are."""

    key: str
    command: str | None
    sources: dict[str, str]
    files: dict[str, Stored]


class MakeFolder(Struct, frozen=True):
    """An empty folder or, with `worktree`, a checkout on a new branch."""

    key: str
    path: str
    worktree: Worktree | None
    base: str


class RemoveWorktree(Struct, frozen=True):
    """Only if it is clean. Its branch stays."""

    key: str
    path: str
    worktree: Worktree


class _OnItem(Struct, frozen=True, kw_only=True, tag=True):
    key: str
    space_id: str
    repository: Repository
    branches: str  # The item's trunk is `{branches}/trunk`, and a seat's `{branches}/{member}`.


class OpenSeat(_OnItem, frozen=True, kw_only=True):
    """A worktree on the seat's branch, set to the trunk, which is cut from HEAD if there is none.

    Refused while an earlier worktree is there, or the branch has commits that the trunk lacks.
    """

    member: str
    dry_run: bool = False  # Only check, and say where it would be.


class CloseSeat(_OnItem, frozen=True, kw_only=True):
    """Once its processes are gone, remove the worktree if it is clean. No commit is ever lost.

    With `merge`, clean work goes into the trunk. Not `ok`: a dirty tree, or a conflict.
    """

    member: str
    dispatch_id: str  # The `key` that it was opened with.
    base: str | None
    merge: bool
    commit_as: str | None = None  # The message under which to commit what it has left, if any.


class MergeSeat(_OnItem, frozen=True, kw_only=True):
    """Take a seat's held commits into the trunk. Refused while its worktree is there."""

    member: str
    dispatch_id: str
    base: str | None
    asked_by: str  # The lead's turn, or whoever spoke for the lead.


class Ship(_OnItem, frozen=True, kw_only=True):
    """Push this commit to the remote, as the trunk's branch."""

    commit: str


class CheckReady(Struct, frozen=True, kw_only=True, tag=True):
    """Whether an item's seats could start: their keys, their programs and a commit to build on."""

    key: str
    space_id: str
    repository: Repository | None
    branches: str
    models: tuple[str, ...]
    clis: tuple[Cli, ...]


GitErrand = OpenSeat | CloseSeat | MergeSeat | Ship
Chore = GitErrand | CheckReady
# Disk work that a turn needs done. After a crash it is asked for again, so it must be repeatable.
Errand = Deliver | Verify | MakeFolder | RemoveWorktree | Chore


class Branch(Struct, frozen=True, omit_defaults=True):
    """How a seat's work stands after a `GitErrand`."""

    machine: str
    checkout: str  # The repository, on that machine.
    worktree: str | None = None  # None: it is gone.
    base: str | None = None  # The trunk when the seat was opened,
    trunk: str | None = None  # and now.
    head: str | None = None
    commits: int = 0  # From `base` to `head`.
    merged: bool = False  # The trunk has them all.
    depth: int = 0  # How many commits the trunk has gained since it was cut.
    changes: str = ""  # The trunk against where it was cut from: `diff --stat`, then the patch.
    set_aside: tuple[str, ...] = ()  # Where the item's ignored files are kept: a line a folder.


class Finding(Struct, frozen=True):
    """What came of an errand."""

    key: str
    ok: bool
    text: str = ""  # Why not, or the command's output.
    files: dict[str, Stored] = {}
    sources: dict[str, str] = {}  # Where each was taken from.
    gone: tuple[str, ...] = ()  # Delivered files that are no longer there.
    branch: Branch | None = None
    hopeless: bool = False  # No other delivery would do better.


class Claim(Struct):
    """A node's hold on a turn, and what it tells the engine with each report."""

    turn_id: str
    thread_id: str
    node_id: str
    celery_id: str
    token_hash: str  # Each claim has its own token, which is also what the fence compares.
    cursor: int | None = None  # From the last move: how much of the transcript the node has.
    equipment: Equipment | None = None
    finding: Finding | None = None  # Of its last errand.
    leaving: bool = False  # The node is shutting down, and wants no further move.

    def found(self, key: str) -> Finding | None:
        """What came of the errand with this key. None if it is yet to be run."""
        return self.finding if self.finding and self.finding.key == key else None


class CallModel(Struct, frozen=True):
    run_id: str
    member: str
    step: int
    model: str
    system: str
    tools: tuple[Tool, ...]
    max_tokens: int
    temperature: float | None
    messages: list[Message]
    extends: bool  # The messages follow those that the node has; otherwise they replace them.
    cursor: int | None
    spoken: bool = True  # Its words are shown live.
    effort: str | None = None
    own: ModelInfo | None = None  # If the provider is the space's own.


class ListTools(Struct, frozen=True):
    """Find out what the member can work with, and report it as `Equipment`."""

    space_id: str
    team_id: str
    run_id: str
    granted: tuple[str, ...]  # As the member's `tools` names them.
    servers: dict[str, ToolServer]  # The team's, by name.
    thread_id: str
    member: str
    profile: Profile
    folder: str | None  # Its own or the run's. None: it works on the thread's files.
    default_model: str | None
    team_folders: tuple[str, ...] = ()  # Where members can write, and so make links.
    others_servers: tuple[OthersServer, ...] = ()  # Only for a member with a folder.
    verify: str | None = None  # Its task's command.
    session_id: str = ""
    has_items: bool = False  # Its commands may call `rota team`, as this turn,
    command_folder: str | None = None  # by what the node has put here.
    file_triggers: tuple[Trigger, ...] = ()  # The team's, if this member could write to a disk.
    deep_folders: tuple[str, ...] = ()  # Where the node has found secrets, far down in `folder`.


class RunTools(Struct, frozen=True):
    """Run these calls side by side. That they have started is already on record."""

    calls: tuple[ToolCall, ...]


class RunCli(Struct, frozen=True):
    """Have a coding CLI work on a prompt, and stop it at its first report over the allowance."""

    run_id: str
    member: str
    step: int
    cli: Cli
    session: CliSession | None  # The one to resume.
    system: str  # For a new session,
    history: str  # with this, if there was earlier work.
    prompt: str
    tools: tuple[Tool, ...]  # The team's, for it to call through `engine.cli`.
    allowance_usd: Decimal
    allowance_tokens: int


# None: the turn has ended or parked, or is no longer this node's.
Move = CallModel | ListTools | RunTools | RunCli | Errand | None
