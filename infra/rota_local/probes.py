"""Whether the servers behind DATABASE_URL and REDIS_URL can be used. Each raises a refusal."""

from rota_services.errors import Invalid, Unavailable
from rota_services.phrases import cause_of

# The drivers are imported late: they are slow to load, and a stack with no outside server starts
# its children first.


def schema_is_current(database_url: str) -> bool:
    import psycopg

    from rota_services.db.connect import unavailable
    from rota_services.db.version import is_current

    try:
        return is_current(database_url)
    except psycopg.Error as error:
        raise unavailable(error) from None


def ping_redis(redis_url: str) -> None:
    import redis

    try:
        with redis.Redis.from_url(redis_url, socket_connect_timeout=3, socket_timeout=3) as client:
            client.ping()
    except (ValueError, TypeError):
        raise Invalid(
            "REDIS_URL is malformed. Write it as redis://:password@host:port/0."
        ) from None
    except (redis.RedisError, OSError) as error:
        cause = cause_of(error)
        raise Unavailable(
            f"Redis cannot be used ({cause}). Check that it is up, and REDIS_URL."
        ) from None
