import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.site import EMAIL, fault
from toolcrib.serve.http import provider

pytestmark = pytest.mark.anyio

ISSUER, AUDIENCE = "https://login.example", "https://tools.example/mcp"
KEYS = {"ES256": ec.generate_private_key(ec.SECP256R1()), "RS256": rsa.generate_private_key(65537, 2048)}


def published(*algorithms):
    """Each key's id is the name of its algorithm."""
    keys = [
        jwt.get_algorithm_by_name(name).to_jwk(KEYS[name].public_key(), True) | {"kid": name} for name in algorithms
    ]
    return {"keys": keys}


def issued(algorithm="ES256", key=None, kid=None, **claims):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "ana", "exp": time.time() + 600, **claims}
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key or KEYS.get(algorithm), algorithm, {"kid": kid or algorithm})


@pytest.fixture
async def site(serve, peer):
    peer.answer = published("ES256")
    return await serve(f"""
        [team]
        public_url = "https://tools.example"
        [team.jwt]
        issuer = "{ISSUER}"
        audience = "{AUDIENCE}"
        jwks_url = "{peer.url}/keys"
        roles_claim = "realm.roles"
        [profiles.nothing]
        connectors = []""")


async def test_claims_give_a_caller_its_name_roles_and_profile(site, peer):
    run_id = (await site.client(issued()).post("/api/execute", json=EMAIL)).json()["runId"]
    approve = f"/api/approvals/{run_id}/approve"
    assert fault(await site.client(issued(sub="ben", roles=["approver"])).post(approve)) == (403, "forbidden")
    decided = await site.client(issued(sub="ben", realm={"roles": ["approver"]})).post(approve)
    assert decided.json()["decided"][0]["decidedBy"] == "jwt:ben"
    assert fault(await (await site.caller(name="ana")).get(f"/api/runs/{run_id}")) == (404, "not_found")
    assert (await site.client(issued(profile="nothing")).post("/api/discovery/list_tool_names")).json()["count"] == 0
    assert len(peer.requests) == 1


async def test_a_token_that_was_not_issued_for_this_gateway_is_401(site):
    for flaw, token in {
        "audience": issued(aud="https://other.example"),
        "no audience": issued(aud=None),
        "issuer": issued(iss="https://login"),
        "expired": issued(exp=time.time() - 60),
        "endless": issued(exp=None),
        "early": issued(nbf=time.time() + 600),
        "nameless": issued(sub=None),
        "unprintable name": issued(sub="a\0b"),
        "unreadable profile": issued(profile=["nothing"]),
        "signer": issued(key=ec.generate_private_key(ec.SECP256R1())),
        "unsigned": issued("none", kid="ES256"),
        "shared secret": issued("HS256", key="k" * 32, kid="ES256"),
        "key type": issued("RS256", kid="ES256"),
    }.items():
        assert (await site.client(token).get("/api/runs")).status_code == 401, flaw


async def test_a_new_key_is_fetched_and_made_up_key_ids_do_not_flood_the_provider(site, peer, monkeypatch):
    monkeypatch.setattr(provider, "_BETWEEN_FETCHES_SECONDS", 600)
    for number in range(5):
        assert (await site.client(issued(kid=f"key{number}")).get("/api/runs")).status_code == 401
    assert len(peer.requests) == 1
    monkeypatch.setattr(provider, "_BETWEEN_FETCHES_SECONDS", 0)
    peer.answer = published("RS256")
    assert (await site.client(issued("RS256")).get("/api/runs")).status_code == 200
    assert (await site.client(issued("ES256")).get("/api/runs")).status_code == 401


async def test_a_provider_that_is_down_is_503_and_minted_tokens_still_work(site, peer):
    peer.statuses = [500]
    assert fault(await site.client(issued()).get("/api/runs")) == (503, "keys_unavailable")
    assert (await (await site.caller()).get("/api/runs")).status_code == 200


async def test_the_sdks_client_finds_the_provider_from_a_401(site):
    from mcp.client.auth.utils import extract_resource_metadata_from_www_auth
    from mcp.shared.auth import ProtectedResourceMetadata

    stranger = site.client()
    url = extract_resource_metadata_from_www_auth(await stranger.post("/mcp"))
    assert url == "https://tools.example/.well-known/oauth-protected-resource/mcp"
    reply = await stranger.get(url.removeprefix("https://tools.example"))
    metadata = ProtectedResourceMetadata.model_validate_json(reply.content)
    assert (str(metadata.resource), str(metadata.authorization_servers[0]).rstrip("/")) == (AUDIENCE, ISSUER)
