"""What a tool's description says about its effects."""

import re
from dataclasses import dataclass

from toolcrib.introspection import lexicon
from toolcrib.introspection.words import singular, vocabulary

_MAX_LENGTH = 4000
_OPENING_LENGTH = 400

_WARNINGS = (
    *("be undone", "be reversed", "irreversibl", "permanently", "permanent deletion", "is destructive"),
    *("destructive operation", "no undo", "not recoverable", "unrecoverable", "immediately sends", "will send an"),
)
_PREAMBLE = re.compile(
    r"\W*(?:(?:\[[^\]\n]{0,40}\]|[\w ]{1,24} \||purpose:|description:|deprecated:?)\W*)?"
    r"(?:(?:use )?this (?:tool|endpoint|operation|method|command|function) (?:to |will |allows you to |lets you )?"
    r"|use (?:this )?to |(?:a )?tool (?:to|that) |allows you to )?(?:[a-z]{3,}ly )?([a-z]+)"
)
_STRONG = vocabulary("""
    create update delete remove modify overwrite write save store send publish mark clear reset consume acknowledge
    destroy erase purge drop append insert upload submit cancel close kill terminate install increment pop dequeue
    archive revoke replace move rename edit charge wipe truncate deploy restart add apply set post assign lock index
""")
_CLAUSE = re.compile(
    r"([.;!\n] ?|, |\b(?:and|or|then|also|it|will|tool|optionally|automatically) )("
    + "|".join(_STRONG)
    + r")(s?) (\w*)"
)
_FORMS = _STRONG | {verb + "s" for verb in _STRONG}
_NOT_ABOUT_THE_TOOL = re.compile(r"\b(not|never|no|without|cannot|nor|to|use|before|after|who|you|can)\b|n't|\(")
_ASIDE = re.compile(r"\b(when|if|that|which|such as|like|including|for)\b")
_NO_OBJECT = vocabulary("nothing no for of time date is are can")
_SECOND_VERB = re.compile(r"\W*[a-z]+(?: ?/ ?|,? (?:and|or|and/or) |, | \((?=[a-z]+\)))([a-z]+)")
_SECOND_VERBS = lexicon.CHANGES | vocabulary("fix repair manage")
_MEANWHILE = re.compile(
    r"(?:, |\bby |\bwhile )((?:creat|delet|remov|mark|send|post|sav|updat|publish|consum|clear|resett|increment)ing)"
    r" (?:it|them|one|a|an|the)\b"
)
_MADE_IF_MISSING = re.compile(
    r"\bif [^.]{0,60}\b(not exist|n't exist|none|missing|not found)\b[^.]{0,40}\b(is|be|gets?) created"
    r"|\b(is|be|gets?) created (automatically )?if\b"
)
# Writes that are worded like reads.
_IDIOMS = re.compile(
    r"^checks? (off|(a|the) (checkbox|radio))|^(provide|give)s? (\w+ )?feedback|^list [^.]{0,40} for sale"
    r"|^fetch(es)? [^.]{0,30}from (a |the )?remote( repo|$)|^(show|display)s? an? (\w+ )?(notification|toast|dialog)"
    r"|^(book|exchange|swap|deposit|issue|post|record|schedule|order|purchase|transfer|charge|refund)s? (a|an|the)\b"
    r"|^(provides? \w+ for managing|an? \w+ to manage)\b|\bcrud\b|\bmanagement (capabilities|operations|commands)"
)
# A linter loads the project's configuration, which is code that a script could have written.
_RUNS_A_PROGRAM = re.compile(r"^lints? [^.]{0,30}\b(files?|project|director(y|ies))\b|^(run|execute)s? .{0,80}\bcli\b")
_TELLS = vocabulary("indicate signal report record log flag tell")
_DEEDS = (lexicon.ACTS | _TELLS | vocabulary("open begin initiate end issue")) - vocabulary(
    "use pull call perform run execute exec build process sort transform"
)
_VERB_AND_OBJECT = re.compile(r"[a-z]+ (a|an|the|that|this|all|new|your)\b")
_OUTCOME = re.compile(r"\b(as|to be) (\w+ed|done|complete|spam|read|seen)\b")
_SENTENCE_END = re.compile(r"\.\s|\n\n")
_SOFT_WRAP = re.compile(r"(?<=[\w,]) ?\n(?= *[a-z]+ )")
_READ_ONLY = re.compile(
    r"read[- ]only|only reads|no side[- ]effects|\b(only )?select (quer|statement)|only `?select|select[- ]only"
    r"|(does not|doesn't|never|without) (modif|chang|writ|mutat)"
)
_NOT_ONLY = re.compile(r"\bnot read[- ]only|read[- ]only (mode|flag|option)|\b(insert|update|delete|drop|ddl|dml)\b")
_NEGATION = re.compile(r"\b(not|never|no|without|nor|cannot|rejects?|blocks?|refuses?)\b|n't")
_CONSUMES = re.compile(r"consumer group|\b(pending|queued|buffered) (\S+ )?messages|\bconsum(e|es|ing)\b")
_EXTRACTS = re.compile(
    r"(extract|scrape)s? (\w+ )?(content|text|data|information)\b|converts? [^.]{0,40} to (markdown|plain text)\b"
)
_ANY_CODE = re.compile(r"\b(any|arbitrary|raw) (sql|code|javascript|python|shell|command|cypher|graphql)\b")
_TO_DISK = re.compile(
    r"\b(save|write|store|download)s?\b[^.]{0,60}\b(to|into|as|on) "
    r"(a |the )?(local |specified )*(file|disk|path|folder|dir|cache)|\b(save|store)s?\b[^.]{0,40}\blocally"
)


@dataclass(frozen=True, slots=True)
class Prose:
    text: str
    lead: str
    """The verb that it opens with, if it opens with one."""

    @property
    def reads(self) -> bool:
        return self.lead in lexicon.LEADS or _EXTRACTS.match(self.text) is not None

    @property
    def first_sentence(self) -> str:
        return _SENTENCE_END.split(self.text[:_OPENING_LENGTH], 1)[0]

    def warning(self) -> str | None:
        """A phrase that says that the tool's effect is final."""
        for phrase in _WARNINGS:
            if (start := self.text.find(phrase)) < 0:
                continue
            negated = _NEGATION.search(self._sentence_before(start)[-24:]) is not None
            if phrase.startswith("be "):
                if negated:
                    return f"cannot {phrase}"
            elif not negated:
                return "irreversible" if phrase == "irreversibl" else phrase
        return None

    def write(self) -> str | None:
        """Words that say that the tool itself changes something."""
        if self.lead in lexicon.CHANGES and not self.text.startswith(("deletes nothing", "changes nothing")):
            return self.lead
        if (second := _SECOND_VERB.match(self.text)) and singular(second[1]) in _SECOND_VERBS:
            return second[1]
        return self._further_clause() or self._side_effect()

    def _side_effect(self) -> str | None:
        opening = self.text[:_OPENING_LENGTH]
        for match in _MEANWHILE.finditer(self.first_sentence):
            if not _NEGATION.search(self._sentence_before(match.start())):
                return match[1]
        return "created" if " created" in opening and _MADE_IF_MISSING.search(opening) else None

    def _further_clause(self) -> str | None:
        opening = self.text[:_OPENING_LENGTH]
        if _FORMS.isdisjoint(opening.split()):
            return None
        for match in _CLAUSE.finditer(opening):
            joint, verb, ending, following = match.groups()
            before = "" if joint[0] in ".;!\n" else self._sentence_before(match.start())
            if following in _NO_OBJECT or _NOT_ABOUT_THE_TOOL.search(before):
                continue
            if following not in ("it", "them") and _ASIDE.search(before):
                continue
            # A later sentence in the imperative is advice to the caller, and a list of nouns is no action.
            if joint[0] in ".;!\n" and not ending:
                continue
            is_verb = following in ("the", "a", "an", "it", "them", "all", "its", "each", "any", "every")
            if is_verb or joint[0] in ".;!\n" or len(before.split()) == 1 or joint in ("also ", "then ", "will "):
                return verb
        return None

    def hidden_write(self) -> str | None:
        """A write that hides in a description of reading or querying."""
        if self.lead in ("run", "execute") and (code := _ANY_CODE.search(self.first_sentence)):
            return None if self.promises_read_only() else code.group()
        match = _CONSUMES.search(self.first_sentence) if self.lead in ("read", "receive", "poll") else None
        opening = self.first_sentence.strip(" .")
        match = match or _IDIOMS.search(opening) or _RUNS_A_PROGRAM.search(opening)
        return match.group() if match else None

    def act(self) -> str | None:
        """An opening that tells of something done, such as "Open a dialog" or "Report that a step failed"."""
        match = _VERB_AND_OBJECT.match(self.text, self.text.find(self.lead)) if self.lead in _DEEDS else None
        if match is None or (self.lead in _TELLS and match[1] != "that" and not _OUTCOME.search(self.first_sentence)):
            return None
        return match.group()

    def saves_to_disk(self) -> bool:
        return _TO_DISK.search(self.first_sentence) is not None

    def promises_read_only(self) -> bool:
        if (promise := _READ_ONLY.search(self.text)) is None:
            return False
        if promise.group().startswith("read") and _NEGATION.search(self._sentence_before(promise.start())[-8:]):
            return False
        return all(self._denied(match.start()) for match in _NOT_ONLY.finditer(self.text))

    def _denied(self, position: int) -> bool:
        return _NEGATION.search(self._sentence_before(position) + self.text[position:].partition(". ")[0]) is not None

    def _sentence_before(self, position: int) -> str:
        return self.text[max(0, position - 160) : position].rpartition(". ")[2].rpartition("\n")[2]


def read_prose(description: str) -> Prose:
    text = _SOFT_WRAP.sub(" ", description[:_MAX_LENGTH]).lower()
    match = _PREAMBLE.match(text)
    return Prose(text, singular(match[1]) if match else "")
