"""Checks that this machine has what an item's seats will need."""

from rota_services.engine.moves import CheckReady, Finding
from rota_workers.errands.seats import fix_start
from rota_workers.runtimes.acp.command import require_installed
from rota_workers.runtimes.model.endpoint import endpoint_for


def check_ready(errand: CheckReady) -> Finding:
    for model in errand.models:
        endpoint_for(model)
    for cli in errand.clis:
        require_installed(cli)
    if errand.repository:
        fix_start(errand.space_id, errand.repository, errand.branches)
    return Finding(errand.key, ok=True)
