"""The errors of indexes and installs. Their codes are upper case, as version 1 of the format spells them."""

from toolcrib.errors import InputError, ToolcribError


class PackageIndexError(InputError):
    """An index cannot be read, or does not offer what was asked for."""

    code = "TOOL_INDEX_INVALID"


class OptionsError(PackageIndexError):
    code = "TOOL_DISCOVERY_OPTIONS_INVALID"


class ReadError(PackageIndexError):
    code = "TOOL_INDEX_READ_FAILED"

    def __init__(
        self, place: object, reason: str | None, status: int | None = None, advice: str = "Check the location."
    ) -> None:
        super().__init__(f"Cannot read {place}: {reason}. {advice}")
        self.reason = reason
        self.status = status


class InstallError(ToolcribError):
    code = "TOOL_INSTALL_FAILED"


class MismatchError(InstallError):
    """What was fetched is not what the entry names."""

    code = "TOOL_INDEX_PACKAGE_MISMATCH"
