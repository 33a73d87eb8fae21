"""Time zones as tables, since the sandbox cannot read this machine's database."""

import bisect
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

Period = tuple[int, int, str]
"""Its start as a Unix time, its offset from UTC in seconds, and its abbreviation."""

_WEEK = 7 * 86_400
_YEAR_2070 = 3_155_760_000


@lru_cache(128)
def periods(name: str) -> list[Period] | None:
    """A zone's history from 1970 to 2070, or None if there is no such zone."""
    if name == "UTC":  # Also where there is no database.
        return [(0, 0, "UTC")]
    if name == "localtime":  # The database's link to this machine's own setting.
        return None
    try:
        zone = ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None

    def rule_at(moment: int) -> tuple[int, str]:
        local = datetime.fromtimestamp(moment, zone)
        offset = local.utcoffset()
        return int(offset.total_seconds()) if offset else 0, local.tzname() or name

    def change_after(start: int) -> int:
        before = rule_at(start)
        return start + bisect.bisect(range(start, start + _WEEK), False, key=lambda moment: rule_at(moment) != before)

    found = [(0, *rule_at(0))]
    for start in range(0, _YEAR_2070, _WEEK):
        if (rule := rule_at(start + _WEEK)) != found[-1][1:]:
            found.append((change_after(start), *rule))
    return found
