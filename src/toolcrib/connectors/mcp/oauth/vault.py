"""Where a connector's login is kept: the keyring if there is one, else a private file."""

import hashlib
import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.issuer import Client, Login
from toolcrib.errors import ConnectorError
from toolcrib.home import Home, write_atomically

_FORMAT = 1
_FOLDER = "logins"
_KEYRING_SERVICE = "toolcrib"
_LOCK_SECONDS = 90


class LoginNeededError(ConnectorError):
    def __init__(self, name: str, why: str) -> None:
        super().__init__(f"{name} {why}. Run `toolcrib login {shlex.quote(name)}`.")


class Vault:
    """The file exists either way, so that servers with no login never pay for finding a keyring."""

    def __init__(self, config: ConnectorConfig, home: Home) -> None:
        self._name = config.name
        self._home = home
        key = hashlib.sha256(ascii((config.name, config.url)).encode()).hexdigest()[:32]
        self.path = home.state_dir / _FOLDER / f"{key}.json"

    def stamp(self) -> tuple[int, int] | None:
        """Changes with every save. None when there is no login."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_ino

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held across processes for each change, since a refresh token may work only once."""
        import filelock

        lock = filelock.FileLock(self._home.state(_FOLDER) / f"{self.path.stem}.lock", mode=0o600)
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except OSError:  # Which includes the time running out.
            raise ConnectorError(f"The login of {self._name} could not be locked at {lock.lock_file}.") from None
        try:
            yield
        finally:
            lock.release()

    def load(self) -> Login | None:
        try:
            record = json.loads(self.path.read_bytes())
            if record["version"] != _FORMAT:
                raise LoginNeededError(self._name, "has a login that another version of toolcrib saved")
            fields = record["login"] or json.loads(self._read_keyring())
            return Login(**{**fields, "client": Client(**fields["client"])})
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError):
            raise LoginNeededError(self._name, f"has a saved login that cannot be read ({self.path})") from None

    def save(self, login: Login) -> bool:
        """Whether it went to the keyring."""
        in_keyring = self._write_keyring(json.dumps(asdict(login)))
        record = {"version": _FORMAT, "login": None if in_keyring else asdict(login)}
        write_atomically(self.path, json.dumps(record).encode())
        return in_keyring

    def erase(self) -> bool:
        """Whether there was a login."""
        with self.locked():
            existed = self.path.exists()
            with suppress(Exception):  # No keyring, or no entry in it.
                import keyring

                keyring.delete_password(_KEYRING_SERVICE, str(self.path))
            self.path.unlink(missing_ok=True)
        return existed

    def _read_keyring(self) -> str:
        try:
            import keyring

            return keyring.get_password(_KEYRING_SERVICE, str(self.path)) or ""
        except Exception:  # Each backend has errors of its own.
            raise LoginNeededError(self._name, "has its login in a keyring that is locked or out of reach") from None

    def _write_keyring(self, text: str) -> bool:
        try:
            import keyring

            keyring.set_password(_KEYRING_SERVICE, str(self.path), text)
            return self._read_keyring() == text  # A keyring that is switched off accepts and forgets.
        except Exception:  # Not installed, no backend, locked, or too small for the tokens.
            return False
