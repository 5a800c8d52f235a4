# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A small read-only HTTP server for a fixed set of pages that are made on request."""

import contextlib
import ipaddress
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

Page = tuple[str, Callable[[], str]]
"""A media type, and what makes the text."""

_MAX_CLIENTS = 64
_PATIENCE = 5.0  # seconds for which a client may stall
_POLL_SECONDS = 0.05


class PageServer(socketserver.ThreadingTCPServer):
    """Serves `pages`, by their paths, from now until `close`. Each client has a thread, and nothing waits for it."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = _MAX_CLIENTS

    def __init__(self, host: str, port: int, pages: Mapping[str, Page]) -> None:
        self.pages = pages
        self._clients: list[Any] = []
        self._lock = threading.Lock()
        try:
            self.address_family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            super().__init__(address, _Handler)  # type: ignore[arg-type]
        except OSError as error:
            raise OSError(f"cannot serve on {host}:{port}: {error.strerror}") from None
        bound, self.port = self.socket.getsockname()[:2]
        self.is_private = ipaddress.ip_address(bound).is_loopback
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), name="pages", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Past the limit the oldest client goes, so that stalled ones cannot lock a good one out."""
        with self._lock, contextlib.suppress(OSError):
            self._clients.append(request)
            if len(self._clients) > _MAX_CLIENTS:
                self._clients.pop(0).shutdown(socket.SHUT_RDWR)
        return True

    def shutdown_request(self, request: Any) -> None:
        with self._lock, contextlib.suppress(ValueError):
            self._clients.remove(request)
        super().shutdown_request(request)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = _PATIENCE
    server_version, sys_version = "sbldoa", ""

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if self.server.is_private and not _is_local(self.headers.get("Host", "localhost")):
            self.send_error(HTTPStatus.FORBIDDEN, "Ask for localhost or 127.0.0.1")
        elif path not in self.server.pages:
            self.send_error(HTTPStatus.NOT_FOUND, f"Only {', '.join(self.server.pages)} are here")
        else:
            media_type, make = self.server.pages[path]
            body = make().encode()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{media_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_: Any, **__: Any) -> None:
        """Clients ask each second."""


def _is_local(host: str) -> bool:
    """A web page could otherwise read a loopback server, by pointing a name of its own at 127.0.0.1."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", socket.gethostname().lower()) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
