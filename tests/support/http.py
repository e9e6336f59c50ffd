"""A threaded HTTP server on loopback, for stand-ins of services that cannot run in tests."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """A body that is not text is sent as JSON. `cut` drops the connection half-way through it."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False


@contextmanager
def serve(answer):
    """Serve `answer(Request) -> Reply`, and yield the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent))
            is_text = isinstance(reply.body, str)
            body = (reply.body if is_text else json.dumps(reply.body)).encode()
            headers = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": len(body)}
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if reply.cut else body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
