"""Which writes have lasting effects even if they are put back: on credentials, access, where data goes or what runs."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from toolcrib.introspection import lexicon
from toolcrib.introspection.fields import is_sensitive
from toolcrib.introspection.words import folded, singular, vocabulary, words_of

_CREDENTIALS = "money, messages, access or credentials"
_ACCESS = "who has access"
_DATA = "where data is sent"
_CODE = "what code runs"
_KEPT = "what is destroyed"
_PAID = "what people pay"
_LIVE = "a running system"

_THINGS: Mapping[str, frozenset[str]] = {
    _CREDENTIALS: lexicon.SENSITIVE,
    _ACCESS: vocabulary("""
        ban blocklist allowlist whitelist blacklist invite invitation share idp identity saml ldap oidc scim login sign
        captcha threat federated realm claim rbac entitlement network zone posture session
    """),
    _DATA: vocabulary("""
        hook callback redirect forward forwarding mirror replication sink destination dns domain proxy integration
        connection connector datasource stream smtp sms push notifier receiver broadcast
    """),
    _CODE: vocabulary("""
        script workflow pipeline job cron crontab trigger automation function lambda runner action deployment deploy
        plugin extension macro container agent env environment rule
    """),
    _LIVE: vocabulary("cluster droplet vm machine instance server application lb balancer ip vpc subnet"),
}
_BARS = vocabulary("block unblock ban unban suspend")
_FIELDS: Mapping[str, frozenset[str]] = {
    _ACCESS: vocabulary("""
        owner member collaborator viewer reader writer editor maintainer guest audience shared sharing privacy access
        protected restricted locked blocked banned suspended allow allowed can whitelist allowlist blacklist blocklist
        published publish draft auth authorization authentication oauth login cors cidr ip verified trusted
        encrypted encryption attendee invitee participant confidential
    """),
    _DATA: vocabulary("""
        url uri endpoint host hostname webhook hook callback redirect forward forwarding email mail recipient cc bcc
        phone destination sink remote upstream proxy dsn notify notification subscriber delivery
        cname nameserver autoreply responder autoresponder notified subscribed unsubscribed subscription
    """),
    _CODE: vocabulary("""
        script command cmd entrypoint exec executable handler hook env environment argv args sql javascript js html
        expression cron crontab rrule trigger pipeline workflow plugin dockerfile runtime
        action condition enabled disabled active paused
        replica
    """),
    _KEPT: vocabulary("retention retain purge prune"),
}
_WHOLE_FIELDS = {
    "to": _DATA,
    "code": _CODE,
    "sourcecode": _CODE,
    "schedule": _CODE,
    "users": _ACCESS,
    "groups": _ACCESS,
    "collections": _ACCESS,
    "autoreply": _DATA,
    "plan": _CREDENTIALS,
    "planid": _CREDENTIALS,
    "seats": _CREDENTIALS,
}
_SHOWN_LINKS = vocabulary("avatar icon logo image photo picture thumbnail cover website homepage home blog profile")
_PROSE = vocabulary(
    "body content text description note comment title name summary message link source reference bio assignee"
)
_NOTES: Mapping[str, re.Pattern[str]] = {
    _CREDENTIALS: re.compile(r"\b(password|secret|api key|access token|credentials?)\b"),
    _ACCESS: re.compile(r"\bwho (can|may)\b|\b(grants?|have|has|given) access\b|\bpublicly\b|\bpermissions?\b"),
    _DATA: re.compile(r"\b(are|is|be|gets?) (sent|posted|delivered|forwarded|pushed)\b|\b(webhook|callback)s?\b"),
    _CODE: re.compile(r"\b(script|shell|command line)\b|\b(is|are|be) (run|executed|evaluated)\b|\bto (run|execute)\b"),
}
_ADDRESS = re.compile(r"\s*([a-z][a-z0-9+.-]{1,15}://\S+|[^\s@]{1,64}@[\w-]{1,63}(\.[\w-]{1,63})+)\s*", re.I)
_OPENING = vocabulary("public published everyone anyone live")
_SETTLING = vocabulary("sent paid refunded charged cancelled canceled void voided shipped submitted confirmed")
_ENDING = vocabulary("terminated destroyed purged erased wiped")
_CONTAINER_IMAGE = re.compile(r"[\w.-]{1,99}(:\d{1,5})?(/[\w.-]{1,99}){0,9}(:[\w.-]{1,128}|@sha256:\w{64})")
_DEALS = vocabulary("order booking reservation purchase shipment campaign")
_PRICES = vocabulary("price pricing discount fee surcharge markup commission tax vat currency salary wage bid coupon")
_PLACES = vocabulary("folder directory drive space workspace project collection notebook vault bucket")
"""Those who can open one of these can open all that is in it."""
_OWNERS = vocabulary("team group organization organisation org tenant channel board repo repository site")
"""The same, but as plain text these are often only a label, as on a contact."""
_FILED = _PLACES | vocabulary("file document doc page note dashboard sheet spreadsheet database")
"""What takes its readers from its parent, as a subtask does not."""
_OF_A_MOVE = vocabulary("new to target destination dest parent")
_REFERENCE = vocabulary("id uid uuid gid key slug")
_MOST_FIELDS = 10_000

CI_DEFINITIONS = r"""
    \.(github|gitea|forgejo)/(workflows|actions)|\.gitlab/ci|[^/]*\.gitlab-ci\.ya?ml|action\.ya?ml
    |\.(circleci|buildkite|woodpecker|semaphore|teamcity|tekton|azure-pipelines|azuredevops|harness|builds|ci)
    |\.(travis|drone|woodpecker|cirrus|appveyor|build|readthedocs|vela|zuul)\.(ya?ml|star|jsonnet)
    |jenkinsfile(\.[\w-]+)?|[^/]+\.jenkinsfile
    |(azure-pipelines|bitbucket-pipelines|appveyor|cloudbuild|buildspec|codemagic|bitrise|codefresh)([.-][\w-]+)?\.ya?ml"""
"""Parts of a path in lower case, as a verbose pattern. A push runs what these say, with the project's secrets."""
_CI_DEFINITION = re.compile(rf"(?:^|/)(?:{CI_DEFINITIONS})(?:/|$)", re.VERBOSE | re.IGNORECASE)


def thing_at_stake(words: Iterable[str]) -> tuple[str, str] | None:
    """From the words of a tool's name and route: the one that matters, and what it stands for."""
    stems = [singular(word.rstrip("0123456789")) for word in words]
    if "assign" in stems and "group" in stems:
        return "group", _ACCESS
    return next(((word, stake) for word in stems for stake, things in _THINGS.items() if word in things), None)


def bars_someone(words: Collection[str]) -> str | None:
    """The word by which a name blocks a person. A block may also be a part of a page."""
    bar = next((word for word in words if word in _BARS), None)
    return None if {"user", "member", "account", "contact"}.isdisjoint(map(singular, words)) else bar


def field_at_stake(name: str, description: str = "") -> str | None:
    if is_sensitive(name):
        return _CREDENTIALS
    words = {form for word in words_of(name) for form in (word, singular(word))}  # `cors` is no plural.
    if words & _SHOWN_LINKS:
        return None
    named = _WHOLE_FIELDS.get(folded(name)) or next((stake for stake, some in _FIELDS.items() if words & some), None)
    return named or next((stake for stake, note in _NOTES.items() if note.search(description[:400])), None)


def change_at_stake(name: str, before: Any, after: Any, nouns: Collection[str]) -> tuple[str, str] | None:
    """The part of a changed field that matters, by its name or its new value, and what it stands for.

    `nouns` say what the field belongs to.
    """
    for path, key, value in _changed_parts(name, before, after):
        if stake := field_at_stake(key) or (isinstance(value, str) and _value_at_stake(key, value)):
            return path, stake
        if stake := _term_at_stake(key, value, nouns):
            return path, stake
    is_a_term = before != after and not _DEALS.isdisjoint(nouns) and _PROSE.isdisjoint(map(singular, words_of(name)))
    return (name, _CREDENTIALS) if is_a_term else None


def ci_definition_in(names: Iterable[Any]) -> str | None:
    """The one that is the path of a CI definition."""
    return next((each for each in names if isinstance(each, str) and _CI_DEFINITION.search(each[:4096])), None)


def tag_left_behind(fields: Collection[str], before: Mapping[str, Any], changed: Mapping[str, Any]) -> str | None:
    """On every git host a release makes its tag as it is published, and leaves it when it is changed or deleted."""
    if "tag_name" in fields and "draft" in fields and changed.keys() & {"tag_name", "draft"}:
        return None if changed.get("draft", before.get("draft")) else "the git tag that it may make would stay"
    return None


def _term_at_stake(key: str, value: Any, nouns: Collection[str]) -> str | None:
    """A sale at the wrong price stands once the price is put back, and so does what was read in the wrong folder."""
    words = [singular(word) for word in words_of(key)]
    if not _PRICES.isdisjoint(words) and _PROSE.isdisjoint(words[-1:]):
        return _PAID
    rest = [word for word in words if word not in _OF_A_MOVE | _REFERENCE | {"name", "path"}]
    if not rest:
        return _ACCESS if "parent" in words and not _FILED.isdisjoint(nouns) else None
    if len(rest) > 1 or (rest[0] in nouns and "parent" not in words):  # A project's `project_name` is its own.
        return None
    refers = not _REFERENCE.isdisjoint(words) or type(value) is int
    return _ACCESS if rest[0] in _PLACES or (rest[0] in _OWNERS and refers) else None


def _value_at_stake(key: str, value: str) -> str | None:
    words = {singular(word) for word in words_of(key)}
    if value.startswith("#!/") or "<script" in value.lower():
        return _CODE
    if "image" in words and _CONTAINER_IMAGE.fullmatch(value):
        return _CODE
    if words & (_PROSE | _SHOWN_LINKS):
        return None
    if _ADDRESS.fullmatch(value):
        return _DATA
    if words & {"tag", "label", "topic"}:
        return None
    states = {_ACCESS: _OPENING, _CREDENTIALS: _SETTLING, _KEPT: _ENDING}
    return next((stake for stake, values in states.items() if value.lower() in values), None)


def _changed_parts(name: str, before: Any, after: Any) -> Iterator[tuple[str, str, Any]]:
    pending = [(name, name, before, after)]
    for path, key, old, new in pending:
        if old == new:
            continue
        yield path, key, new
        if len(pending) > _MOST_FIELDS:
            continue
        if isinstance(new, dict):
            earlier = old if isinstance(old, dict) else {}
            pending += [(f"{path}.{child}", child, earlier.get(child), value) for child, value in new.items()]
        elif isinstance(new, list):
            olds = old if isinstance(old, list) else []
            pending += [(path, key, olds[at] if at < len(olds) else None, item) for at, item in enumerate(new)]
