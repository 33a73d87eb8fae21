"""Secrets that an undo must be able to put back. Their key is a file of its own, so no store or backup holds it."""

from functools import cached_property
from typing import TYPE_CHECKING

from toolcrib.errors import StoreError
from toolcrib.home import Home, write_atomically

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class Keeper:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._locked: dict[str, str] = {}

    def lock(self, secret: str) -> str:
        if secret not in self._locked:
            self._locked[secret] = self._cipher.encrypt(secret.encode("utf-8", "surrogatepass")).decode()
        return self._locked[secret]

    def unlock(self, locked: str) -> str | None:
        """None if another machine's key locked it."""
        from cryptography.fernet import InvalidToken

        try:
            return self._cipher.decrypt(locked).decode("utf-8", "surrogatepass")
        except InvalidToken:
            return None

    @cached_property
    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet
        from filelock import FileLock

        path = self._home.state() / "undo.key"
        try:
            with FileLock(path.with_suffix(".lock"), mode=0o600):
                if not path.exists():
                    write_atomically(path, Fernet.generate_key())
                return Fernet(path.read_bytes())
        except (OSError, ValueError) as error:
            raise StoreError(f"The key {path} cannot be used: {error}. Restore it, or delete it.") from None
