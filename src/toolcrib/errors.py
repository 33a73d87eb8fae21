"""The errors that cross package boundaries, sorted by who can fix them."""

from typing import Any


class ToolcribError(Exception):
    """The root of every error raised here. `code` is stable; the message names the cause and the next step."""

    code = "failed"

    def __init__(self, message: str, *, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = details
        if code is not None:
            self.code = code

    def to_dict(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}


class InputError(ToolcribError):
    """The request itself is wrong. Commands exit with 2 and HTTP answers 400."""

    code = "invalid_input"


class ConfigError(InputError):
    code = "invalid_config"


class CatalogError(InputError):
    code = "invalid_catalog"


class EmptyCatalogError(CatalogError):
    code = "empty_catalog"


class EmptyQueryError(CatalogError):
    code = "empty_query"


class UnknownTargetError(CatalogError):
    """No tool has that name (`unknown_function`), or several do (`ambiguous_function`)."""

    code = "unknown_function"


class InvalidArgumentsError(InputError):
    code = "invalid_parameters"


class NotFoundError(InputError):
    """No such run, call or grant, or none that this caller may see."""

    code = "not_found"


class ForbiddenError(ToolcribError):
    code = "forbidden"


class ConflictError(ToolcribError):
    """The request was sound, but things are no longer in a state that allows it."""

    code = "conflict"


class LimitError(ToolcribError):
    code = "limit_exceeded"


class IdentityRequiredError(ToolcribError):
    code = "identity_required"


class ToolError(ToolcribError):
    """The tool ran and reported a failure."""

    code = "tool_error"


class ToolTimeoutError(ToolcribError):
    code = "timeout"


class ConnectorError(ToolcribError):
    """The connector could not be started or reached, so the call certainly did not run."""

    code = "connector_unavailable"


class OutcomeUnknownError(ToolcribError):
    """The call was sent and its reply was lost, so it may have taken effect."""

    code = "outcome_unknown"


class DeniedError(ToolcribError):
    code = "denied"


class StoreError(ToolcribError):
    code = "store_unavailable"


class ApprovalRequired(ToolcribError):
    """The call waits for a person. Once they have decided, `gateway.resume(run_id)` goes on."""

    code = "approval_required"

    def __init__(
        self, message: str, run_id: str, pending: list[dict[str, Any]], plan: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message, runId=run_id, pending=pending, plan=plan)
        self.plan = plan
        self.run_id = run_id
        self.pending = pending
