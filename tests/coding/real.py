"""The real coding CLIs, set up to speak to the scripted model and to nothing else."""

import json
import os
import subprocess

import pytest
from filelock import FileLock

from rota_services.errors import Refusal
from rota_services.host import programs

PACKAGES = ["opencode-ai@1.19.5", "@agentclientprotocol/claude-agent-acp@0.117.1"]
PACKAGES += ["@agentclientprotocol/codex-acp@2.14.1", "@google/gemini-cli@0.72.0"]
NODE = ["nodejs>=22,<25"]


def installed():
    """A PATH on which all are found. They are installed once, in the cache."""
    folder = programs.prefix("coding-clis", PACKAGES)
    try:
        path = f"{folder}/bin:{programs.fetch('node', NODE)}/bin:/usr/bin:/bin"
        with FileLock(f"{folder}.lock"):
            if not (folder / ".complete").exists():
                options = ["--global", f"--prefix={folder}", "--no-audit", "--no-fund"]
                subprocess.run(
                    ["npm", "install", *options, "--allow-scripts=opencode-ai", *PACKAGES],
                    env=os.environ | {"PATH": path},
                    check=True,
                )
                (folder / ".complete").touch()
    except (Refusal, subprocess.CalledProcessError) as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the coding CLIs cannot be installed: {error}")
    return path


def opencode_env(path, home, model):
    """A million tokens cost $1,000 in and $2,000 out."""
    scripted = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "{env:MODEL_KEY}"},
        "models": {
            name: {
                "cost": {"input": 1000, "output": 2000},
                "limit": {"context": 10**6, "output": 4096},
            }
            for name in ("test", "other")
        },
    }
    config = {
        "provider": {"scripted": scripted},
        "enabled_providers": ["scripted"],
        "model": "scripted/test",
        "agent": {"title": {"disable": True}},
        "share": "disabled",
    }
    # With these in place, it does not fetch its library for plugins.
    settings = home / ".config/opencode"
    (settings / "node_modules").mkdir(parents=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (settings / "package-lock.json").write_text(json.dumps(lock))
    (settings / "opencode.json").write_text(json.dumps(config))
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}
    return env | {"PATH": path, "MODEL_KEY": "${MODEL_KEY}"}


def claude_env(path, home, model):
    return {
        "PATH": path,
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "${MODEL_KEY}",
        "ANTHROPIC_MODEL": "claude-sonnet-4-5",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
        "MAX_THINKING_TOKENS": "0",
    }


def codex_env(path, home, model):
    (state := home / ".codex").mkdir()
    (state / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": "sk-of-the-user"}))
    (state / "config.toml").write_text(f"""
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{plugins = false, apps = false, enable_request_compression = false}}
[model_providers.scripted]
name = "Scripted"
base_url = "{model.url}/v1"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
""")
    return {"PATH": path}


def gemini_env(path, home, model):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    (state := home / ".gemini").mkdir()
    (state / "settings.json").write_text(json.dumps(settings))
    (state / ".env").write_text("GEMINI_API_KEY=of-the-user\n")
    return {"PATH": path, "GOOGLE_GEMINI_BASE_URL": model.url}
