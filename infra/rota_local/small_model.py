"""The demonstration model, which runs only when no other is configured."""

import json
import sys
from pathlib import Path

from rota_local import loopback
from rota_local.child import Child, Command, bare_environment
from rota_local.ports import HOST, kept_port
from rota_services.host import downloads, programs
from rota_services.host.files import kept_secret, make_folder, read_text
from rota_services.host.places import cache

FOLDER = "model"  # In the home.
PROVIDER = "local"
NAME = "granite-4.0-350m"
MODEL = f"{PROVIDER}:{NAME}"
REPOSITORY = f"ibm-granite/{NAME}"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
DOWNLOAD_MEGABYTES = 715
WEIGHTS_FILE = "q8.gguf"
ADVICE = "For a better one, set ANTHROPIC_API_KEY, OPENAI_API_KEY or ROTA_MODEL."

# On Linux, a build that is not named cpu would bring gigabytes of CUDA.
PROGRAM = ("llama.cpp", ["llama.cpp ==9222" + ("" if sys.platform == "darwin" else " cpu*")])

_SLOTS = 2
_CONTEXT_TOKENS = 8192  # For each slot.


def weights_folder() -> Path:
    return cache() / "models" / f"{NAME}-{REVISION[:8]}"


def is_fetched() -> bool:
    return all(map(downloads.is_complete, (programs.prefix(*PROGRAM), weights_folder())))


def fetch() -> tuple[Path, Path]:
    """The server program and the weights."""
    server = programs.fetch(*PROGRAM) / "bin" / "llama-server"
    return server, downloads.ensure(weights_folder(), NAME, "rota_local.weights") / WEIGHTS_FILE


def port_of(folder: Path) -> int:
    """Of the `SmallModel` that was last made in this folder."""
    return int(read_text(folder / "port"))


def environment(folder: Path) -> dict[str, str]:
    """The settings that make this the default model. Other providers are left as they are."""
    provider = {
        "base_url": f"http://{HOST}:{port_of(folder)}/v1",
        "api_key": read_text(folder / "password"),
        "proxy": "",
        "prices": {"*": {"input": 0, "output": 0}},
        "max_calls": _SLOTS,
        "context_tokens": _CONTEXT_TOKENS,
        "max_tokens": 700,
        "temperature": 0,  # One unlikely word is enough to lead it off the subject.
        "small": True,
    }
    return {"ROTA_MODEL": MODEL, f"ROTA_PROVIDERS__{PROVIDER.upper()}": json.dumps(provider)}


class SmallModel(Child):
    stop_seconds = 2.0

    def __init__(self, folder: Path, *, log: Path) -> None:
        make_folder(folder)
        super().__init__("The local model", folder / "process.json", log)
        self._folder = folder
        self._key = kept_secret(folder / "password")
        self.port = kept_port(folder / "port", None)

    def command(self) -> Command:
        server, weights = fetch()
        options = (
            f"--alias {NAME} --host {HOST} --port {self.port} "
            f"--parallel {_SLOTS} --ctx-size {_SLOTS * _CONTEXT_TOKENS} "
            "--offline --no-ui --no-slots --cache-ram 0 --no-warmup --fit off"
        )
        return Command(
            [server, "--model", weights, *options.split()],
            cwd=self._folder,
            env={**bare_environment(), "HOME": str(self._folder), "LLAMA_API_KEY": self._key},
        )

    def is_ready(self) -> bool:
        return loopback.get(self.port, "/health") is not None
