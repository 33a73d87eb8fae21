import keyring
import pytest

from tests.support.config import connectors, write
from toolcrib.config import ConnectorConfig, expand, identity_advice, looks_secret, resolve, shown_connector
from toolcrib.config.model import IdentityConfig
from toolcrib.errors import ConfigError

EVERYWHERE = """
[connectors.local]
command = "x"
args = ["--key=${KEY}"]
env = { A = "${env:KEY}" }
[connectors.remote]
url = "http://127.0.0.1/?k=${KEY}"
headers = { Authorization = "Bearer ${KEY}" }
[connectors.plain]
command = "x"
"""


def test_variables_never_reach_a_server_unexpanded(tmp_path, monkeypatch):
    found = connectors(tmp_path / "a.toml", EVERYWHERE)
    monkeypatch.delenv("KEY", raising=False)
    for name in ("local", "remote"):
        with pytest.raises(ConfigError, match=rf"{name} cannot start.* KEY .*not set"):
            resolve(found[name])
    assert resolve(found["plain"]).command == "x"

    monkeypatch.setenv("KEY", "a${OTHER}z")
    local, remote = resolve(found["local"]), resolve(found["remote"])
    assert (local.args, local.env) == (("--key=a${OTHER}z",), {"A": "a${OTHER}z"})
    assert (remote.url, remote.headers) == ("http://127.0.0.1/?k=a${OTHER}z", {"Authorization": "Bearer a${OTHER}z"})
    assert list(remote.secrets.values()) == ["a${OTHER}z"]
    assert "OTHER" not in repr(remote)


def test_files_defaults_escapes_and_the_keyring_expand(tmp_path, monkeypatch):
    write(tmp_path / "t.txt", "filed\r\n".encode("utf-16"))
    assert expand("${file:t.txt} ${NO_SUCH:-${file:t.txt}} $${V} $$5", tmp_path) == "filed filed ${V} $$5"
    with pytest.raises(ConfigError, match="keyring gave NoKeyringError for a/b"):
        expand("${keyring:a/b}", tmp_path)
    monkeypatch.setattr(keyring, "get_password", lambda service, user: f"{user}@{service}")
    assert expand("${keyring:a/b}", tmp_path) == "b@a"


def test_a_header_that_cannot_be_sent_is_named_and_not_quoted():
    with pytest.raises(ConfigError, match=r"header Authorization holds U\+00A0") as caught:
        resolve(ConnectorConfig("a", url="http://h", headers={"Authorization": "Bearer\xa0hunter22"}))
    assert "hunter22" not in caught.value.message


def test_an_env_file_reads_as_people_write_it(tmp_path):
    write(
        tmp_path / ".env", '\ufeff# c\r\n\r\nexport A = 1 # c\r\nB=\'x #y\'\nC="l1\nl2\\n"\nD=a#b=$5\nE=\nF="C:\\new"'
    )
    connector = ConnectorConfig("a", tmp_path, command="x", env_file=".env")
    assert resolve(connector).env == {"A": "1", "B": "x #y", "C": "l1\nl2\n", "D": "a#b=$5", "E": "", "F": "C:\\new"}
    write(tmp_path / ".env", 'A=1\nB="open')
    with pytest.raises(ConfigError, match="line 2"):
        resolve(connector)


def test_entries_that_need_an_unmet_identity_are_left_out(monkeypatch):
    connector = ConnectorConfig(
        "a",
        command="x",
        args=("-v", "--as", "${identity:gh}"),
        env={"T": "${identity:gh}", "MODE": "m"},
        identities=(IdentityConfig("gh"),),
    )
    unmet = resolve(connector)
    assert (unmet.args, unmet.env, unmet.identity_secrets) == (("-v",), {"MODE": "m"}, {})
    assert identity_advice(connector, "gh") == "Set the environment variable TOOLCRIB_IDENTITY_GH."
    assert "[connectors.a.identities.other]" in identity_advice(connector, "other")
    monkeypatch.setenv("TOOLCRIB_IDENTITY_GH", "abc")
    met = resolve(connector)
    assert (met.env["T"], met.identity_secrets, met.secrets) == ("abc", {"gh": "abc"}, {"identity.gh": "abc"})


@pytest.mark.parametrize(
    ("args", "secret"),
    [
        (["--api-key", "hunter22"], "hunter22"),
        (["--password=hun ter&22"], "hun ter&22"),
        (["-e", "SLACK_BOT_TOKEN=hunter22"], "hunter22"),
        (["--header", "Authorization: Bearer hunter22"], "hunter22"),
        (["--header", "X-Api-Key:hunter22"], "hunter22"),
        (["postgresql://me:hun@ter22@db/shop"], "hun@ter22"),
        (["https://h/mcp?x=1&apiKey=hunter22&y=2"], "hunter22"),
        (["https://h/s/Zm9vYmFyMTIzNDU2Nzg5MGFiY2Rl/mcp"], "Zm9vYmFyMTIzNDU2Nzg5MGFiY2Rl"),
        (["Server=db;Password=hunter22;Port=1"], "hunter22"),
        (["--config", '{"region": "eu", "apiToken": "hunter22"}'], "hunter22"),
        (["-c", "server --token hunter22 --fast"], "hunter22"),
        (["ghp_abcdefghijklmnop"], "ghp_abcdefghijklmnop"),
    ],
)
def test_a_literal_secret_is_found_by_key_position_or_look(args, secret):
    connector = ConnectorConfig("a", command="x", args=tuple(args))
    assert list(resolve(connector).secrets.values()) == [secret]
    assert shown_connector(connector).replace("'", "") == " ".join(["x", *args]).replace(secret, "***")


def test_ordinary_values_are_not_secrets():
    args = ("${HOME}", "/store/0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d-x", "--no-auth", "folder", "@scope/server-x@2026.8.31")
    env = {
        "MAX_TOKENS": "100000",
        "TOKEN_URL": "https://h/token",
        "GOOGLE_CREDENTIALS": "/k.json",
        "USE_AUTH": "always",
    }
    connector = ConnectorConfig("a", command="x", args=args, env=env)
    assert (resolve(connector).secrets, shown_connector(connector)) == ({}, " ".join(["x", *args]))


def test_a_default_is_masked_and_its_reference_is_not():
    connector = ConnectorConfig("a", command="x", args=("--token", "${T:-hunter22}", "--token=${T}", "\x1b[2J"))
    assert shown_connector(connector) == "x --token ${T:-***} --token=${T} \\x1b[2J"


def test_names_of_credentials_are_told_from_their_lookalikes():
    secret = ["apiKey", "X-API-Key", "PGPASSWORD", "--key", "client_secret", "GITHUB_PAT", "AWS_SECRET_ACCESS_KEY"]
    plain = ["key", "path", "author", "sort_key", "pageToken", "max_tokens", "TOKEN_FILE", "PWD", "keyword", ""]
    assert [name for name in secret + plain if looks_secret(name)] == secret
