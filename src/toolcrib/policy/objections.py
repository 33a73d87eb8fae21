"""Why a write must ask even where its earlier state is known: it cannot be taken back, or it is not harmless."""

import re

from toolcrib.introspection import fields, lexicon
from toolcrib.introspection.harm import bars_someone, thing_at_stake
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import quoted, singular, vocabulary, words_of
from toolcrib.listing import ToolSpec
from toolcrib.policy.arguments import action_argument
from toolcrib.policy.effects import Effect
from toolcrib.undo.kinds.restore import Restore

_DESTINATIONS = vocabulary("target destination dest to new")
_ADDRESSES = vocabulary("url endpoint")
_GOES_OUT = vocabulary("payment charge refund payout transfer sms mail invite invitation dispatch")
_MORE_THAN_SETTING = re.compile(
    r"\b(append|prepend|increment|send|notif(y|ie)|charge|trigger|deploy|restart|invite)s?\b"
)
_NEW_CREDENTIAL = re.compile(
    r"\b(regenerat|rotat|revok|invalidat|reissu)\w+\b[^.]{0,40}\b(secret|token|key|password|session)"
)
_RUNS_CODE = re.compile(r"\b(scripts?|shell commands?|webhooks?)\b|\b(is|are|be) (run|executed|deployed)\b")


def why_final(spec: ToolSpec, effect: Effect, *, sets: bool = False) -> str | None:
    """Why no second call takes it back. `sets` is for a write that would be undone by its own earlier values."""
    prose = effect.prose
    if warning := prose.warning():
        return f"Its description says `{warning}`."
    more = _MORE_THAN_SETTING.search(prose.first_sentence) or _NEW_CREDENTIAL.search(prose.text)
    if more or (sets and (prose.lead in lexicon.REMOVES or prose.lead in ("add", "insert", "pay"))):
        return (
            f"Its description says `{more.group() if more else prose.lead}`, which a second call would not take back."
        )
    if bar := bars_someone(effect.name.words):
        return f"Its name says `{bar}`, which changes who has access in ways that a second call would not take back."
    if not sets:
        sent = next((word for word in effect.name.nouns[-1:] if singular(word) in _GOES_OUT), None)
        return sent and f"Its name says `{sent}`, which a second call would not take back."
    schema = Shape(spec.input_schema)
    if action := action_argument(schema):
        return f"Its argument `{action}` chooses among several writes, and no one undo fits them all."
    if effect.name.verb == "move" and any(_DESTINATIONS.intersection(words_of(name)) for name in schema.properties):
        return "It moves something to another place, where it may no longer have the same identity."
    return None


def harm_of(spec: ToolSpec, effect: Effect, recipe: Restore | None) -> str | None:
    """What lasts of every call, even one that is put back. `Recipe.harm` judges each call's own fields."""
    route = [word for part in (spec.http_path or "").split("/") if "{" not in part for word in words_of(part)]
    if found := thing_at_stake((*effect.name.nouns, *route, *{"assign"} & {effect.name.verb})):
        return "Its name says `{}`: changes to {} always wait.".format(*found)
    if code := _RUNS_CODE.search(effect.prose.first_sentence):
        return f"Its description says `{code.group()}`: changes to what code runs, or where data is sent, always wait."
    if recipe is None:
        return None
    if not spec.http_method and not _ADDRESSES.isdisjoint(recipe.read):
        return "It writes to any address that it is given, where nothing is known of the effect."
    if "committer" in recipe.ignore or "$arguments.body.branch" in recipe.read.values():
        return "It makes a commit, which may start a build."
    if risky := [name for name in recipe.takes if fields.is_sensitive(name)]:
        return f"It can change {quoted(risky[:5])}: changes to money, access or credentials always wait."
    stakes = {name: takes.stake for name, takes in recipe.takes.items()}
    if stakes and all(stakes.values()):
        return f"It changes {quoted(list(stakes)[:5])}: changes to {next(iter(stakes.values()))} always wait."
    if spec.annotations.get("destructiveHint") is True and spec.annotations.get("idempotentHint") is not True:
        return "Its server marks it destructive and not idempotent, so it may do more than overwrite."
    return None
