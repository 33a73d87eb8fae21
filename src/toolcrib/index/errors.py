"""The errors of indexes and installs. Their codes are upper case, as version 1 of the format spells them."""

from toolcrib.errors import InputError, ToolcribError


class PackageIndexError(InputError):
    """An index cannot be read, or does not offer what was asked for."""

    code = "TOOL_INDEX_INVALID"


class OptionsError(PackageIndexError):
    code = "TOOL_DISCOVERY_OPTIONS_INVALID"


class InstallError(ToolcribError):
    code = "TOOL_INSTALL_FAILED"


class MismatchError(InstallError):
    """What was fetched is not what the entry names."""

    code = "TOOL_INDEX_PACKAGE_MISMATCH"
