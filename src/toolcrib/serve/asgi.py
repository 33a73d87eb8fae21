"""What the HTTP doors share."""

from starlette.types import Message, Receive


def replaying(body: bytes, receive: Receive) -> Receive:
    """Hand a body that was already read to the next application."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
