"""An HTTP server on the loopback, which answers as it is told and remembers what it was asked."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from tests.workspace import end


@dataclass
class Asked:
    target: str
    headers: dict
    body: str

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


def reply(body=b"", status=200, **headers):
    """An underscore in a header's name is a hyphen. One that is None is not sent."""
    return status, {name.replace("_", "-"): value for name, value in headers.items()}, body


def leading_to(link, body):
    return reply(body, Link=f'<{link}>; rel="next"')


class Api:
    """`replies` has, by target or else by path, a function of what was asked or a list whose last one repeats."""

    def __init__(self, tls=None):
        self.replies, self.asked = {}, []
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                answer(self)

            def do_POST(self):
                answer(self)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def source(self, path="/a", **options):
        return end("rest", url=self.url + path, **options)

    @property
    def targets(self):
        return [asked.target for asked in self.asked]

    def _answer(self, handler):
        sent = handler.rfile.read(int(handler.headers.get("Content-Length", 0))).decode()
        self.asked.append(asked := Asked(handler.path, dict(handler.headers), sent))
        found = self.replies.get(handler.path) or self.replies.get(urlsplit(handler.path).path) or [reply(status=404)]
        status, headers, body = found(asked) if callable(found) else found.pop(0) if len(found) > 1 else found[0]
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body)
