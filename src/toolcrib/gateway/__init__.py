"""The gateway: one call path, and the runs, approvals and undo that are built on it.

The doors import these names and nothing beneath them. Start reading at `front.py`.
"""

from toolcrib.gateway.activity import SEARCHED_RUNS, Activity
from toolcrib.gateway.approvals.decisions import MAX_REASON_CHARS, Scope
from toolcrib.gateway.approvals.questions import Question, Sequel
from toolcrib.gateway.approvals.waiting import MAX_LISTED
from toolcrib.gateway.callers import Caller, Capabilities, Channel, Source
from toolcrib.gateway.calls.call import FOR_THE_MODEL
from toolcrib.gateway.calls.dispatch import FailedResult
from toolcrib.gateway.commands import is_a_clients, spelled, with_options
from toolcrib.gateway.commons import Commons, OwnProcessNeeded
from toolcrib.gateway.consoles import DEFAULT_PORT, loopback_url
from toolcrib.gateway.finding import unavailable
from toolcrib.gateway.front import Front
from toolcrib.gateway.observing import Observer
from toolcrib.gateway.runs.execute_tool import ExecuteTool, refusal
from toolcrib.gateway.runs.messages import EXECUTE_SCHEMA
from toolcrib.gateway.runs.outcome import Outcome
from toolcrib.gateway.runs.run import Paused
from toolcrib.gateway.runs.runner import Ending
from toolcrib.gateway.sizes import rough_size, was_cut
from toolcrib.gateway.stores import Tokens, back_up, restore
from toolcrib.gateway.upstreams.comparing import differs
from toolcrib.gateway.upstreams.fleet import Member
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.recorded import read_catalog
from toolcrib.gateway.upstreams.rules import names_tool
from toolcrib.gateway.upstreams.scanning import changes_of, link_named, list_live
from toolcrib.gateway.upstreams.views import Entry, Section, View
from toolcrib.store.chain import Verification
from toolcrib.store.queries import Filter
from toolcrib.store.records import CallState, RunRecord, RunStatus
from toolcrib.store.tokens import PLAIN_ROLE, TokenRecord
from toolcrib.store.tokens import PREFIX as TOKEN_PREFIX

__all__ = [
    "DEFAULT_PORT",
    "EXECUTE_SCHEMA",
    "FOR_THE_MODEL",
    "MAX_LISTED",
    "MAX_REASON_CHARS",
    "PLAIN_ROLE",
    "SEARCHED_RUNS",
    "TOKEN_PREFIX",
    "Activity",
    "CallState",
    "Caller",
    "Capabilities",
    "Channel",
    "Commons",
    "Ending",
    "Entry",
    "ExecuteTool",
    "FailedResult",
    "Filter",
    "Front",
    "Link",
    "Member",
    "Observer",
    "Outcome",
    "OwnProcessNeeded",
    "Paused",
    "Question",
    "RunRecord",
    "RunStatus",
    "Scope",
    "Section",
    "Sequel",
    "Source",
    "TokenRecord",
    "Tokens",
    "Verification",
    "View",
    "back_up",
    "changes_of",
    "differs",
    "is_a_clients",
    "link_named",
    "list_live",
    "loopback_url",
    "names_tool",
    "read_catalog",
    "refusal",
    "restore",
    "rough_size",
    "spelled",
    "unavailable",
    "was_cut",
    "with_options",
]
