"""What the front remembers of a conversation."""

import json

from toolcrib.daemon.ledger import MAX_UNDER_WAY, Ledger


class Front:
    def __init__(self):
        self.ledger = Ledger()

    def client(self, **message):
        self.ledger.from_client(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def daemon(self, **message):
        line = self.ledger.from_daemon(json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode())
        return line and json.loads(line)

    def sent(self):
        lines = []
        while self.ledger.has_more:
            lines.append(json.loads(self.ledger.for_daemon()))
        return lines

    def restart(self):
        return [json.loads(line) for line in self.ledger.restart()]


def test_a_new_daemon_gets_the_opening_and_the_lists_again_but_never_a_call():
    front = Front()
    front.client(id=1, method="initialize", params={"capabilities": {"roots": {}}})
    front.client(method="notifications/initialized")
    front.sent()
    front.daemon(id=1, result={})
    front.client(id="call", method="tools/call")
    front.client(id=3, method="tools/list")
    front.sent()
    front.client(id=4, method="tools/call")

    (lost,) = front.restart()
    assert lost["id"] == "call" and "not sent again" in lost["error"]["message"]
    opening, *rest = front.sent()
    assert opening["params"] == {"capabilities": {"roots": {}}}
    assert [(each["method"], each.get("id")) for each in rest] == [
        ("notifications/initialized", None),
        ("tools/list", 3),
        ("tools/call", 4),
    ]
    assert front.daemon(id=opening["id"], result={}) is None


def test_a_request_that_keeps_killing_daemons_is_given_up():
    front = Front()
    front.client(id=1, method="tools/list")
    told = [front.sent() and front.restart() for _ in range(3)]
    assert [len(each) for each in told] == [0, 0, 1]
    assert front.sent() == []


def test_the_answer_to_a_dead_daemons_form_does_not_answer_the_next_ones():
    front = Front()
    old = front.daemon(id=1, method="elicitation/create")["id"]
    assert [each["params"]["requestId"] for each in front.restart()] == [old]
    new = front.daemon(id=1, method="elicitation/create")["id"]
    front.client(id=old, result={"action": "accept"})
    front.client(id=new, result={"action": "decline"})
    assert [(each["id"], each["result"]) for each in front.sent()] == [(1, {"action": "decline"})]


def test_a_flood_waits_its_turn_while_pings_and_cancellations_pass():
    front = Front()
    for number in range(MAX_UNDER_WAY + 3):
        front.client(id=number, method="tools/call")
    front.client(id="ping", method="ping")
    assert [each["id"] for each in front.sent()] == [*range(MAX_UNDER_WAY), "ping"]

    front.client(method="notifications/cancelled", params={"requestId": MAX_UNDER_WAY})
    assert front.sent() == []
    front.daemon(id=0, result={})
    front.client(method="notifications/cancelled", params={"requestId": 1})
    assert [each.get("id") for each in front.sent()] == [MAX_UNDER_WAY + 1, MAX_UNDER_WAY + 2, None]
    assert front.ledger.held_bytes == 0
