"""A failed call as the journal keeps it, and as it is raised again on replay."""

from toolcrib.errors import DeniedError, OutcomeUnknownError, ToolcribError, ToolError
from toolcrib.listing import Json
from toolcrib.store.records import CallRecord


class FailedResult(ToolError):
    def __init__(self, message: str, result: Json) -> None:
        super().__init__(message)
        self.result = result


def failure_record(error: BaseException) -> Json:
    return (
        error.to_dict() if isinstance(error, ToolcribError) else {"code": "cancelled", "message": "It was cancelled."}
    )


def recorded_error(call: CallRecord, details: Json) -> ToolcribError:
    if call.state == "denied":
        why = f": {call.reason.rstrip('. ')}." if call.reason else "."
        return DeniedError(f"A person denied the call of {call.path}{why} Do not try it another way.")
    if call.state == "unknown":
        return OutcomeUnknownError(
            f"{call.path} was sent, and its reply was lost. Check whether it took effect before calling it again."
        )
    error = details.get("error", {})
    return ToolcribError(
        error.get("message", f"The call of {call.path} is {call.state}."), code=error.get("code", call.state)
    )
