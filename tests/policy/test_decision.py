import pytest

from toolcrib.policy import Verdict
from toolcrib.policy.decision import Approval, Facts, Grant, decide

READ, UNDOABLE, GATED = (Verdict(safety, "Why.") for safety in ("read", "undoable", "gated"))
SAVES = Verdict("read", "Why.", gated_arguments=("save",))
ANY, SMALL, COUNTED = Grant("any", "ann"), Grant("small", "ann", ("n<=1",)), Grant("counted", "ann", counted=True)


@pytest.mark.parametrize(
    ("verdict", "arguments", "facts", "expected"),
    [
        (READ, {}, Facts(), ("run", "read", None)),
        (READ, {}, Facts(schema_fault="Broken."), ("ask", "gated", None)),
        (READ, {}, Facts(protected="Ours."), ("ask", "gated", None)),
        (SAVES, {"save": False}, Facts(), ("run", "read", None)),
        (SAVES, {"save": True}, Facts(), ("ask", "gated", None)),
        (UNDOABLE, {}, Facts(), ("run", "undoable", None)),
        (UNDOABLE, {}, Facts(doubt="it is lossy"), ("ask", "gated", None)),
        (UNDOABLE, {}, Facts(harm="It runs code."), ("ask", "gated", None)),
        (UNDOABLE, {}, Facts(stale="a.md"), ("ask", "gated", None)),
        (UNDOABLE, {}, Facts(asked=True), ("ask", "gated", None)),
        (GATED, {}, Facts(), ("ask", "gated", None)),
        (GATED, {}, Facts(may_pause=False), ("refuse", "gated", None)),
        (GATED, {}, Facts(unasked=True), ("run", "gated", "a rule")),
        (GATED, {}, Facts(unasked=True, protected="Ours."), ("ask", "gated", None)),
        (GATED, {}, Facts(unasked=True, stale="a.md"), ("ask", "gated", None)),
        (GATED, {}, Facts(grants=(COUNTED, ANY)), ("run", "gated", "ann (any)")),
        (GATED, {}, Facts(grants=(ANY,), changed=True), ("ask", "gated", None)),
        (GATED, {}, Facts(grants=(ANY,), protected="Ours."), ("ask", "gated", None)),
        (GATED, {"n": 1}, Facts(grants=(SMALL,)), ("run", "gated", "ann (small)")),
        (GATED, {"n": 2}, Facts(grants=(SMALL,)), ("ask", "gated", None)),
        (GATED, {}, Facts(approval=Approval("ann"), protected="Ours."), ("run", "gated", "ann")),
        (GATED, {}, Facts(approval=Approval("ann", definition_changed=True)), ("ask", "gated", None)),
        (GATED, {}, Facts(approval=Approval("ann", state_changed=True), unasked=True), ("ask", "gated", None)),
        (GATED, {}, Facts(undoing="call_1", may_pause=False), ("run", "gated", "undo of call_1")),
    ],
)
def test_the_decision(verdict, arguments, facts, expected):
    decision = decide(verdict, arguments, facts)
    assert (decision.action, decision.safety, decision.by) == expected
