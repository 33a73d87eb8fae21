"""What a create changes in the records that it belongs to. Deleting the new thing does not always change that back."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolcrib.errors import ToolcribError
from toolcrib.introspection.fields import is_moment
from toolcrib.introspection.words import words_of
from toolcrib.listing import Json
from toolcrib.undo.answers import ask, layers, parsed, same
from toolcrib.undo.entities import essence
from toolcrib.undo.recipe import Call
from toolcrib.undo.templates import constant, fill


@dataclass(frozen=True, slots=True)
class Parent:
    noun: str
    tool: str
    read: Json
    texts: tuple[str, ...] = ()
    """The reader's arguments that must be texts, where the create may take the same id as a number."""

    async def fields(self, call: Call) -> Json:
        """Its plain values, apart from those that no undo brings back. Empty if it is not named or cannot be read."""
        named = fill(self.read, {"arguments": call.arguments})
        if named.keys() != self.read.keys() or None in named.values():
            return {}
        named |= {name: str(named[name]) for name in self.texts}
        try:
            record = essence(layers(parsed(await ask(call, self.tool, constant(named))), [self.noun])[-1])
        except ToolcribError:
            return {}
        return {
            name: value
            for name, value in (record.items() if isinstance(record, dict) else ())
            if not (isinstance(value, dict | list) or is_moment(name) or "size" in words_of(name))
        }


async def read_parents(parents: Sequence[Parent], call: Call) -> Json:
    return {each.noun: fields for each in parents if (fields := await each.fields(call))}


async def changed_in(parents: Sequence[Parent], call: Call, before: Json) -> Json:
    """By parent, the fields that are no longer as `before` has them, with their values now."""
    now = await read_parents([each for each in parents if each.noun in before], call)
    changed = {
        noun: {name: value for name, value in fields.items() if not same(value, before[noun].get(name))}
        for noun, fields in now.items()
    }
    return {noun: fields for noun, fields in changed.items() if fields}


async def unchanged_in(parents: Sequence[Parent], call: Call, left: Json) -> dict[str, list[str]]:
    """By parent, the fields that still have the values in `left`."""
    now = await read_parents([each for each in parents if each.noun in left], call)
    return {
        noun: [name for name, value in left[noun].items() if same(value, fields.get(name))]
        for noun, fields in now.items()
    }
