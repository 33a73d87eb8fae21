import asyncio
import time

import pytest
from sqlalchemy import select

from tests.support import cli, cli_json
from toolcrib.store import tables, tokens

pytestmark = pytest.mark.anyio


def mint(store, kind="agent", name="ana", **rest):
    return store.write(tokens.mint, kind=kind, name=name, roles=["approver"], **rest)


async def test_a_token_is_found_by_its_secret_which_is_never_stored(store):
    token, secret = await mint(store, profile="review")
    assert await store.read(tokens.find, secret) == token
    for wrong in (secret[:-1], token.id, tokens.digest(secret), "", "\0\ud800"):
        assert await store.read(tokens.find, wrong) is None
    stored = await store.read(lambda c: [c.execute(select(table)).all() for table in (tables.tokens, tables.events)])
    assert token.id in str(stored)
    assert secret not in str(stored)


async def test_an_expired_token_is_dead(store):
    _, secret = await mint(store, expires=time.time() - 1)
    assert await store.read(tokens.find, secret) is None
    assert [token.state for token in await store.read(tokens.listed)] == ["expired"]


async def test_revoking_a_name_ends_its_tokens_and_the_sessions_made_from_them(store):
    (parent, first), (_, second), (_, other) = await mint(store), await mint(store), await mint(store, name="ben")
    _, session = await mint(store, "session", parent=parent.id)
    assert await store.read(tokens.find, session)
    assert len(await store.write(tokens.revoke, "ana")) == 2
    found = [await store.read(tokens.find, secret) for secret in (first, second, session, other)]
    assert [token and token.name for token in found] == [None, None, None, "ben"]


async def test_a_login_is_spent_once_and_no_other_kind_can_be(store):
    (_, login), (_, bearer) = await mint(store, "login"), await mint(store)
    spent = await asyncio.gather(*(store.write(tokens.spend, login) for _ in range(3)))
    assert sum(token is not None for token in spent) == 1
    assert await store.write(tokens.spend, bearer) is None
    assert await store.read(tokens.find, bearer)


@pytest.mark.slow
def test_the_commands_mint_list_and_revoke():
    named = cli_json("token", "mint", "--role", "approver,finance", "--name", "ana", "--expires", "90d")
    assert (named["caller"], named["roles"]) == ("token:ana", ["approver", "finance"])
    secret = cli("token", "mint", "--role", "agent").stdout.strip()
    [ended] = cli_json("token", "revoke", secret)["revoked"]
    assert ended["name"] == ended["id"]
    listing = cli("token", "list").stdout
    assert named["id"] in listing
    assert named["token"] not in listing
    assert ended["id"] not in listing


def test_a_token_cannot_be_minted_for_a_profile_that_the_config_lacks():
    assert "no profile 'nope'" in cli("token", "mint", "--role", "agent", "--profile", "nope", status=2).stderr
