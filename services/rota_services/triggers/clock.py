"""When an interval or a cron line next comes round."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from rota_services.phrases import quoted

SHORTEST, LONGEST = timedelta(seconds=10), timedelta(days=366)
_DURATION = re.compile(r"([0-9]{1,9}) ?([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration(text: str) -> timedelta:
    """Like all of this module, it raises ValueError with words for the user."""
    found = _DURATION.fullmatch(text.strip().lower())
    seconds = int(found[1]) * _SECONDS[found[2]] if found else 0
    if not 0 < seconds <= LONGEST.total_seconds():
        raise ValueError(f"{quoted(text)} is not a time span; write 30s, 15m, 2h or 1d, up to 366d")
    return timedelta(seconds=seconds)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{quoted(name)} is not a time zone; write one like Europe/Oslo") from None


def server_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return zone_named(get_localzone_name() or "UTC").key
    except (KeyError, ValueError):
        return "UTC"


def next_on_grid(every: str, origin: datetime, after: datetime) -> datetime:
    step = max(duration(every), SHORTEST)
    return origin + ((after - origin) // step + 1) * step


def next_by_cron(line: str, zone: str, after: datetime) -> datetime:
    """A set time that the clocks skip comes as they change; one that they repeat comes once."""
    from cronsim import CronSim, CronSimError

    after = after.astimezone(UTC)
    start = after.replace(second=0, microsecond=0) - timedelta(seconds=1)
    try:
        seconds = sorted(CronSim(line, start).seconds)
        # cronsim minds daylight saving only for five fields, so the seconds are added here.
        minutes = CronSim(" ".join(line.split()[-5:]), start.astimezone(zone_named(zone)))
    except CronSimError as error:
        raise ValueError(
            f"{quoted(line)} is not a cron line ({str(error).lower()}); "
            "write 5 fields, or 6 with the seconds first"
        ) from None
    for minute in minutes:
        for second in seconds:
            if (instant := minute.astimezone(UTC) + timedelta(seconds=second)) > after:
                return instant
    raise ValueError(f"the cron line {quoted(line)} names a day that never comes")
