"""The run that a task joins, and the session that waits for it there."""

from rota_services.db.schema.journal import Session
from rota_services.db.schema.work import Run

Delegation = tuple[Run, Session]
