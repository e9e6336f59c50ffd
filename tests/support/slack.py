"""A stand-in for a Slack incoming webhook, which refuses what Slack's documented limits refuse."""

from contextlib import contextmanager

from tests.support.http import Reply, serve


class Slack:
    """`replies` are answered first, one for each request."""

    def __init__(self):
        self.messages, self.replies = [], []

    @property
    def webhook(self):
        return f"{self.url}/services/T000/B000/hidden0part"

    @property
    def texts(self):
        """All the words of each message."""
        return ["\n".join(block["text"]["text"] for block in message["blocks"]) for message in self.messages]

    def answer(self, request):
        if self.replies:
            return self.replies.pop(0)
        message = request.json
        sections = [block["text"]["text"] for block in message["blocks"]]
        if not message["text"] or len(sections) > 50 or not all(0 < len(text) <= 3000 for text in sections):
            return Reply("invalid_blocks", 400)
        self.messages.append(message)
        return Reply("ok")


@contextmanager
def slack():
    stand_in = Slack()
    with serve(stand_in.answer) as stand_in.url:
        yield stand_in
