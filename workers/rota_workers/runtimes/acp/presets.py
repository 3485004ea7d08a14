"""What Rota knows of each coding CLI."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from rota_workers import scratch_folders


class Folder(Struct, frozen=True, kw_only=True):
    """One that a CLI writes in: `~/base/name`, or `$moved_by/name`."""

    base: str = ""
    name: str = ""
    moved_by: str
    own: Sequence[str] = ()  # Patterns for its sessions and the like. The user's are not shown.
    logins: Sequence[str] = ()
    # To a folder that all members share, so that they also share its lock on renewing.
    login_moved_by: str = ""
    main_settings: Sequence[str] = ()  # Read-only, and empty where the user has none.
    other_settings: Sequence[str] = ()  # Read-only even where the folder itself is shared.

    def place(self, env: Mapping[str, str]) -> Path:
        return Path(env.get(self.moved_by) or Path(env["HOME"], self.base), self.name)


class Preset(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...] = ()
    package: str = ""  # On npm.
    log_in: str = ""
    folders: tuple[Folder, ...] = ()
    home_files: tuple[str, ...] = ()  # To read.
    keys: tuple[str, ...] = ()  # With one of these variables, it is not given the user's login.
    env_with_key: dict[str, str] = {}  # What makes it use the key.
    env: dict[str, str] = {}
    asking_mode: str | None = None  # The mode in which it asks, so that `permissions` decides.
    free_mode: str | None = None  # For `permissions: allow`, if the other would hinder it.
    advice: str = ""  # For its model.
    model_flag: str | None = None
    sizes_once: bool = False  # It gives a call's size once, so each new size is another call.
    omits_reasoning: bool = False  # Its total leaves those tokens out, though they are billed.
    counts_last_call: bool = False  # The tokens that it gives for a prompt are one call's.
    # A file that makes it report each call, and the variable of JSON settings that loads it.
    plugin: tuple[Path, str] | None = None


def _names(*lines: str) -> list[str]:
    return " ".join(lines).split()


_SCRATCH = "*.lock *locks *.log *.jsonl *.tmp* *.bak *.backup* tmp cache *[-_]cache *cache.json"

_OPENCODE_RULES = {
    **dict.fromkeys(("edit", "bash", "webfetch", "websearch"), "ask"),
    "task": "deny",  # It passes on no request of a subagent's, which would then wait for ever.
    "external_directory": {f"*/{scratch_folders.PREFIX}*": "allow"},  # The thread's files.
}

PRESETS = {
    "claude": Preset(
        command=("claude-agent-acp",),
        package="@agentclientprotocol/claude-agent-acp",
        log_in="claude auth login",
        folders=(
            Folder(
                base=".claude",
                moved_by="CLAUDE_CONFIG_DIR",
                own=_names(
                    "projects sessions session-env shell-snapshots file-history backups plans",
                    "agent-memory todos tasks teams jobs ide ipc daemon debug statsig telemetry",
                    "downloads .last-* *_state_*.json",
                    _SCRATCH,
                ),
                logins=[".credentials.json"],
                login_moved_by="CLAUDE_SECURESTORAGE_CONFIG_DIR",
                main_settings=_names("settings.json hooks commands agents skills"),
                other_settings=_names("CLAUDE.md rules settings.local.json plugins .claude.json"),
            ),
        ),
        home_files=(".claude.json",),  # Its account, and also its MCP servers.
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
        asking_mode="default",
    ),
    "codex": Preset(
        command=("codex-acp",),
        package="@agentclientprotocol/codex-acp",
        log_in="codex login",
        folders=(
            Folder(
                base=".codex",
                moved_by="CODEX_HOME",
                own=_names(
                    "*sessions shell_snapshots memories* *sqlite* log worktrees generated_images",
                    "installation_id version.json .*_migration app-server*",
                    _SCRATCH,
                ),
                logins=_names("auth.json .credentials.json"),
                main_settings=_names("config.toml rules prompts"),
                other_settings=_names("AGENTS.md AGENTS.override.md hooks.json agents .env"),
            ),
        ),
        keys=("CODEX_API_KEY", "OPENAI_API_KEY"),
        env_with_key={"DEFAULT_AUTH_REQUEST": '{"methodId": "api-key"}'},
        env={"NO_BROWSER": "1"},
        # Its own sandbox cannot start inside Rota's under root, and then no command runs unasked.
        asking_mode="read-only",
        free_mode="agent-full-access",
        advice="If your own sandbox cannot start, ask for escalated permissions for each command.",
        sizes_once=True,  # Some of its tools are not shown, so they do not mark where a call ends.
    ),
    "opencode": Preset(
        command=("opencode", "acp"),
        package="opencode-ai",
        log_in="opencode auth login",
        folders=(
            Folder(
                base=".config",
                name="opencode",
                moved_by="XDG_CONFIG_HOME",
                main_settings=_names("opencode.json plugins tools commands agents"),
                other_settings=_names("opencode.jsonc config.json AGENTS.md plugin tool"),
            ),
            Folder(
                base=".local/share",
                name="opencode",
                moved_by="XDG_DATA_HOME",
                own=["*"],
                logins=_names("auth.json mcp-auth.json"),
            ),
            # Shown for model.json: the model last chosen is its default.
            Folder(
                base=".local/state",
                name="opencode",
                moved_by="XDG_STATE_HOME",
                own=_names("plugin-meta.json", _SCRATCH),
            ),
            Folder(base=".cache", name="opencode", moved_by="XDG_CACHE_HOME", own=["*"]),
        ),
        env={
            "OPENCODE_PERMISSION": json.dumps(_OPENCODE_RULES),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        },
        counts_last_call=True,
        plugin=(Path(__file__).resolve().with_name("opencode_usage.js"), "OPENCODE_CONFIG_CONTENT"),
    ),
    "gemini": Preset(
        command=("gemini", "--acp"),
        package="@google/gemini-cli",
        log_in="gemini",
        folders=(
            Folder(
                name=".gemini",
                moved_by="GEMINI_CLI_HOME",
                own=_names(
                    "history projects.json* state.json installation_id *browser* antigravity*",
                    _SCRATCH,
                ),
                logins=_names("oauth_creds.json mcp-oauth-tokens.json"),
                main_settings=_names("settings.json extensions commands policies"),
                other_settings=_names("GEMINI.md .env trustedFolders.json agents skills"),
            ),
        ),
        # In a folder that it does not trust, it connects to no MCP server.
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        asking_mode="default",
        model_flag="--model",
        omits_reasoning=True,
    ),
}
NO_PRESET = Preset()

# How the presets word a provider's error, should they pass it on as a message. These hold for
# every CLI, since a `command` of one's own often wraps a preset.
ERROR_FORMS = re.compile(
    r"\[?API Error(: | \()"
    r"|(Invalid API key|Not logged in) · |(Session expired\. )?Please run /login"
    r"|(Credit balance is too low|Prompt is too long|Request timed out)\.?$"
    r"|You've (hit|reached) your [\w ]*limit"
    r"|unexpected status \d{3}|exceeded retry limit, |stream disconnected before completion"
)
