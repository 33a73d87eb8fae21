"""What the name of an argument or field says about it."""

import re
from functools import lru_cache

from toolcrib.introspection.words import folded, singular, vocabulary, words_of

_SENSITIVE = vocabulary("""
    password passwd passphrase secret token credential apikey permission privilege role acl scope grant admin superuser
    moderator sudo visibility public private mfa otp iban cvv balance amount entitlement
""")
_SENSITIVE_PAIRS = re.compile(
    r"(api|access|private|public|ssh|signing|encryption)key|access(level|control|type)|cardnumber|^access$|sharedlink"
)
_HARMLESS = re.compile(r"(max|min|num|page|next|sync|input|output)tokens?|token(limit|count|budget)")
# These steer one call, and are no part of what it stores.
_OPTIONS = vocabulary("""
    ctx confirm confirmed dryrun rationale confidence returnfields responseformat outputformat includecontent
    includeheaders excluderesponse verbose pretty timeout timeoutms versioncomment editreason commitmessage isminoredit
    contenttypeheader xrequestid
""")
_ONE_TIME = vocabulary("ifmatch ifunmodifiedsince etag expectedversion expectedrevision lockversion idempotencykey sha")
_RELATIVE = vocabulary(
    "add append prepend remove delete insert increment decrement delta old new expire expiration ttl"
)
_INSTRUCTIONS = vocabulary("edits operations ops patches diff replacements actions commands requests action operation")
_VOLATILE = re.compile(
    r"(last)?(updated|modified|edited|accessed|fetched|retrieved|generated|viewed)(at|on|time|date)?"
    r"|created|[amc]time|etag|requestid|traceid|timestamp|now|servertime|elapsed(ms)?|took|uptime"
)
_STAMPS = re.compile(
    r"^(is|date|time)?(updated|modified|edited|changed)|^update(time|date)|^estimated\w*(time|delta)|^(time|seconds)(since|until|remaining|left)|^expiresin$|commitcount|^sequenceid$"
)
_CREATION = re.compile(r"(created|inserted|creation|create)(at|on|time|date|datetime|timestamp)?|(date|time)created")
_VERSION = re.compile(r"(lock|row|resource|content|meta)?(version|revision|rev|generation)(number|id)?")
WHOLE_VALUES = vocabulary("value content contents text data vector")


@lru_cache(maxsize=4096)
def is_sensitive(name: str) -> bool:
    """Whether it holds a credential, a permission or money."""
    if _HARMLESS.search(folded(name)):
        return False
    return not _SENSITIVE.isdisjoint(map(singular, words_of(name))) or bool(_SENSITIVE_PAIRS.search(folded(name)))


def is_option(name: str) -> bool:
    return folded(name) in _OPTIONS or is_one_time(name)


def is_one_time(name: str) -> bool:
    """Whether its value is good for one call only, so that an undo could not send it again."""
    return folded(name) in _ONE_TIME


def is_relative(name: str) -> bool:
    """Whether it says how to change the state, as `add_labels` does, and not what the state is to be."""
    return folded(name) in _INSTRUCTIONS or not _RELATIVE.isdisjoint(words_of(name)[:1])


def is_volatile(name: str) -> bool:
    """Whether the server changes it by itself."""
    return _VOLATILE.fullmatch(folded(name)) is not None


@lru_cache(maxsize=4096)
def is_stamp(name: str) -> bool:
    """Whether it only records when, how often or by whom something was written. No undo brings these back."""
    words = words_of(name)
    last_seen = words[:1] == ("last",) and words[1:2] != ("name",)
    return (
        is_volatile(name)
        or is_version(name)
        or is_creation_time(name)
        or last_seen
        or bool(_STAMPS.search(folded(name)))
    )


def is_creation_time(name: str) -> bool:
    return _CREATION.fullmatch(folded(name)) is not None


def is_moment(name: str) -> bool:
    return words_of(name)[-1:] in (("at",), ("on",))


def is_version(name: str) -> bool:
    return _VERSION.fullmatch(folded(name)) is not None


def is_counter(name: str) -> bool:
    """Whether it counts other things, and so changes with what other people do."""
    return not {"count", "counter", "total", "num", "size"}.isdisjoint(words_of(name))


def is_whole_value(name: str) -> bool:
    """Whether it may be all that there is to the entity, as a file's content is."""
    return folded(name) in WHOLE_VALUES
