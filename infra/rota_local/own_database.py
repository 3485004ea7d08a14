"""The database, for a command that works on it directly: DATABASE_URL's, or else the home's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rota_local import claim, configuration, postgres
from rota_local.home import SECRET_KEY_FILE, home, running_server
from rota_local.stores import embedded_url
from rota_services.errors import Invalid
from rota_services.host.files import read_text
from rota_services.settings import settings


@contextmanager
def database(*, to_replace: bool) -> Iterator[str]:
    """Its URL. If no stack is running, the home's Postgres alone is started for the while."""
    folder, running = home(), running_server()
    given = configuration.load(folder)
    if given.database_url:
        url: str | None = given.database_url.get_secret_value()
    elif os.environ.get("ROTA_URL", "") not in ("", running and running.url):
        raise Invalid("ROTA_URL names another server. Set DATABASE_URL to that server's database.")
    elif not to_replace and not (folder / "postgres" / "data").exists():
        raise Invalid(f"There is no database in {folder}. Set ROTA_HOME or DATABASE_URL.")
    elif running and not to_replace:
        url = embedded_url(postgres)
    else:
        url = None
    if not given.secret_key and (key := read_text(folder / SECRET_KEY_FILE)):
        os.environ["ROTA_SECRET_KEY"] = key
        settings.cache_clear()
    if url:
        yield url
        return
    with claim.claimed(folder):
        server = postgres.Postgres(folder / "postgres", log=folder / "logs" / "postgres.log")
        try:
            server.start()
            yield server.url
        finally:
            server.stop()
