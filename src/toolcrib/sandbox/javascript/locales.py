"""What the formats in `web/` lack is refused in the source, and the time zones that they need are found there."""

import re

from tree_sitter import Node

from toolcrib.sandbox.javascript import zones
from toolcrib.sandbox.javascript.syntax import line_of, part, parts, text_of
from toolcrib.sandbox.limits import failure

_MAX_ZONES = 100
_ZONE_NAME = re.compile(r"""["'`]([A-Z][A-Za-z]+(?:/[\w+-]+){1,2}|[A-Z]{3})["'`]""")
_LOCALE = re.compile(r"default|en(-(US|GB|CA))?", re.IGNORECASE)
_INTL = ("NumberFormat", "DateTimeFormat", "Collator")
_FORMATTERS = frozenset({"toLocaleString", "toLocaleDateString", "toLocaleTimeString", *_INTL[:2]})
_OPTIONS = (
    *("style", "currency", "useGrouping", "minimumIntegerDigits", "minimumFractionDigits", "maximumFractionDigits"),
    *("weekday", "year", "month", "day", "hour", "minute", "second", "hour12", "timeZone", "timeZoneName"),
)


def zones_named(code: str) -> dict[str, list[zones.Period]]:
    names = list(dict.fromkeys(_ZONE_NAME.findall(code)))
    return {name: periods for name in names[:_MAX_ZONES] if (periods := zones.periods(name))}


def check(member: Node) -> None:
    name, line = text_of(part(member, "property")), line_of(member)
    if text_of(part(member, "object")) == "Intl" and name not in _INTL:
        raise failure("unsupported", f"The sandbox has no `Intl.{name}`. `Intl` has {', '.join(_INTL)}.", line)
    if name in ("formatToParts", "resolvedOptions"):
        raise failure("unsupported", f"The sandbox has no `{name}`. Use `format`. The clock is UTC.", line)
    if name not in _FORMATTERS or member.parent is None:
        return
    for argument in parts(member.parent.child_by_field_name("arguments")):
        if argument.type == "string" and not _LOCALE.fullmatch(text_of(argument)[1:-1]):
            message = (
                f"The sandbox has no locale {text_of(argument)}. Use en-US, en-GB or en-CA (which gives ISO dates)."
            )
            raise failure("unsupported", message, line)
        for pair in parts(argument) if argument.type == "object" else ():
            key = pair.child_by_field_name("key")
            if key and key.type != "computed_property_name" and text_of(key).strip("\"'") not in _OPTIONS:
                message = f"The sandbox has no format option `{text_of(key)}`. It has {', '.join(_OPTIONS)}."
                raise failure("unsupported", message, line)
