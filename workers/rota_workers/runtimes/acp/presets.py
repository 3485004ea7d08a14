"""What Rota knows of each coding CLI."""

import json
import re
from pathlib import Path

from msgspec import Struct


class Preset(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...] = ()
    package: str = ""  # On npm.
    log_in: str = ""
    # These four are under the home folder.
    state: tuple[str, ...] = ()  # The folders that it writes in.
    login: tuple[str, ...] = ()  # The user's, which it may renew.
    main_settings: tuple[str, ...] = ()  # The user's, to read. Made empty where they are missing.
    other_settings: tuple[str, ...] = ()  # Not made, since an empty one could hide another.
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

    @property
    def settings(self) -> tuple[str, ...]:
        return (*self.main_settings, *self.other_settings)


def _under(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


# It passes on no request of a subagent's, which would then wait for ever.
_OPENCODE_ASKS = dict.fromkeys(("edit", "bash", "webfetch", "websearch"), "ask") | {"task": "deny"}

PRESETS = {
    "claude": Preset(
        command=("claude-agent-acp",),
        package="@agentclientprotocol/claude-agent-acp",
        log_in="claude auth login",
        state=(".claude",),
        login=_under(".claude", ".credentials.json"),
        main_settings=_under(".claude", "settings.json hooks commands agents skills"),
        other_settings=(
            ".claude.json",  # Its account, and also its MCP servers.
            *_under(".claude", "CLAUDE.md rules output-styles settings.local.json plugins"),
        ),
        asking_mode="default",
    ),
    "codex": Preset(
        command=("codex-acp",),
        package="@agentclientprotocol/codex-acp",
        log_in="codex login",
        state=(".codex",),
        login=_under(".codex", "auth.json .credentials.json"),
        main_settings=_under(".codex", "config.toml rules prompts"),
        other_settings=_under(
            ".codex", "AGENTS.md AGENTS.override.md hooks.json agents skills .env"
        ),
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
        state=tuple(
            f"{base}/opencode" for base in (".local/share", ".local/state", ".cache", ".config")
        ),
        login=_under(".local/share/opencode", "auth.json mcp-auth.json"),
        main_settings=_under(".config/opencode", "opencode.json plugins tools commands agents"),
        other_settings=(
            *_under(".config/opencode", "opencode.jsonc config.json AGENTS.md skills modes"),
            *_under(".config/opencode", "plugin tool command agent skill mode"),
            *_under(".config/opencode", "package.json package-lock.json node_modules"),
            ".local/state/opencode/model.json",  # The model last chosen is its default.
        ),
        env={"OPENCODE_PERMISSION": json.dumps(_OPENCODE_ASKS), "OPENCODE_DISABLE_AUTOUPDATE": "1"},
        counts_last_call=True,
        plugin=(Path(__file__).resolve().with_name("opencode_usage.js"), "OPENCODE_CONFIG_CONTENT"),
    ),
    "gemini": Preset(
        command=("gemini", "--acp"),
        package="@google/gemini-cli",
        log_in="gemini",
        state=(".gemini",),
        login=_under(
            ".gemini",
            "oauth_creds.json google_accounts.json gemini-credentials.json mcp-oauth-tokens.json",
        ),
        main_settings=_under(".gemini", "settings.json extensions commands policies"),
        other_settings=_under(
            ".gemini", "GEMINI.md .env trustedFolders.json agents skills system.md"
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
