"""A write asks when what it replaces is no longer what its run read."""

import uuid

import pytest

import toolcrib
from tests.support import reference_server
from tests.support.desk import TEXT, connector_toml, takes

pytestmark = pytest.mark.anyio

PAUSE = 'await desk.send_email(to="a")'
WRITES = """
await files.write_file(path="other.md", content=str(len(text)))
await files.write_file(path="index.md", content="new")
"""
READS = {
    "the reader": 'text = await files.read_text_file(path="index.md")',
    "another tool and spelling": 'text = await files.read_file(path=f"{folder}/sub/../index.md")',
    "several at once": 'text = await files.read_multiple_files(paths=["other.md", "index.md"])',
    "and an own write": 'text = await files.read_text_file(path="index.md")\n'
    'await files.write_file(path="index.md", content="own")',
}


async def resumed(gateway, paused):
    await gateway.approve(paused.run_id)
    return await gateway.resume(paused.run_id)


async def test_an_edit_made_during_a_pause_is_not_overwritten_unasked(desk, configure, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    index = folder / "index.md"
    (folder / "other.md").write_text("other\n")
    async with toolcrib.open(
        configure(connector_toml("files", reference_server("filesystem", folder))), connectors=[desk]
    ) as gateway:
        for name, read in READS.items():
            for edited in (False, True):
                index.write_text("one\n")
                paused = await gateway.execute(f"folder = {str(folder)!r}\n{read}\n{PAUSE}\n{WRITES}")
                if edited:
                    index.write_text(index.read_text() + "by hand\n")
                outcome = await resumed(gateway, paused)
                assert (name, outcome.status) == (name, "paused" if edited else "completed")
                if edited:
                    assert "has changed since this run read it" in outcome.pending[0]["reason"]
                    assert index.read_text().endswith("by hand\n")
                    assert (await resumed(gateway, outcome)).status == "completed"
                assert index.read_text() == "new"


@pytest.mark.parametrize("read", ["get_ticket(id=1)", "list_tickets()"])
@pytest.mark.parametrize(("field", "status"), [("title", "paused"), ("status", "completed")])
async def test_only_an_edit_of_a_field_that_the_write_replaces_counts(gateway, desk, read, field, status):
    desk.add("list_tickets", lambda _: [dict(each) for each in desk.tickets.values()], input_schema=takes())
    paused = await gateway.execute(f'await desk.{read}\n{PAUSE}\nawait desk.update_ticket(id=1, title="New")')
    desk.tickets[1][field] = "Edited"
    assert (await resumed(gateway, paused)).status == status


@pytest.mark.parametrize("read", ["get_ticket(id=1)", "list_tickets()"])
async def test_a_run_s_own_writes_are_no_edits(gateway, desk, read):
    desk.add("list_tickets", lambda _: [dict(each) for each in desk.tickets.values()], input_schema=takes())
    write = 'await desk.update_ticket(id=1, title="{}")'
    paused = await gateway.execute(
        "\n".join([f"await desk.{read}", write.format(1), write.format(2), PAUSE, write.format(3)])
    )
    assert ((await resumed(gateway, paused)).status, desk.tickets[1]["title"]) == ("completed", "3")


ENVELOPES = {
    "none": lambda value: value,
    "data": lambda value: {"data": value, "request_id": str(uuid.uuid4())},
    "noun": lambda value: {"ok": True, "cards" if isinstance(value, list) else "card": value},
}


@pytest.mark.slow
@pytest.mark.parametrize("key", ["id", "card_id", "slug", "name"])
@pytest.mark.parametrize("envelope", ENVELOPES)
async def test_an_edit_is_seen_whatever_a_record_s_key_and_envelope(desk, key, envelope):
    cards, wrap = {each: {key: each, "colour": "Old", "column": "todo"} for each in "ab"}, ENVELOPES[envelope]
    desk.add("list_cards", lambda _: wrap([dict(each) for each in cards.values()]), input_schema=takes())
    desk.add("get_card", lambda given: wrap(dict(cards[given[key]])), input_schema=takes(**{key: TEXT}))
    desk.add(
        "update_card", lambda given: cards[given[key]].update(given), input_schema=takes(**{key: TEXT}, colour=TEXT)
    )
    async with toolcrib.open(connectors=[desk]) as gateway:
        for read in ("list_cards()", f'get_card({key}="a")'):
            for card, field in (("a", "colour"), ("a", "column"), ("b", "colour")):
                paused = await gateway.execute(
                    f'await desk.{read}\n{PAUSE}\nawait desk.update_card({key}="a", colour="New")'
                )
                cards[card][field] += " by hand"
                reasons = [each["reason"] for each in (await resumed(gateway, paused)).get("pending", ())]
                edit = (
                    f"The record with {key} a has changed since this run read it, and this call would overwrite that."
                )
                assert reasons == ([edit] if (card, field) == ("a", "colour") else []), (read, card, field)
