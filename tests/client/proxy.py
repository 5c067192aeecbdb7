"""A proxy in front of a real cluster that loses the requests or replies that a test chooses."""

import re
import socket
import ssl
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

from tests.wire import Socket


class Proxy(ThreadingTCPServer):
    """`fates` holds what happens to the next requests: "lose reply", "lose request", "freeze",
    "pass and close", or an error or a body to send in the server's place. Once it is empty,
    `default` does."""

    daemon_threads = True

    def __init__(self, port, tls=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(tls.certificate, tls.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.fates, self.default = [], "pass"
        self.requests = []
        self.on_loss = lambda: None
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy, stream = self.server, self.request.makefile("rb")
        while head := b"".join(iter(lambda: stream.readline().removeprefix(b"\r\n"), b"")):
            length = re.search(rb"(?i)content-length:(.*)", head)
            body = stream.read(int(length[1]) if length else 0)
            proxy.requests.append(head)
            fate = proxy.fates.pop(0) if proxy.fates else proxy.default
            if fate == "freeze":
                stream.read()
                return
            if fate in ("pass", "pass and close", "lose reply"):
                with Socket(proxy.upstream) as server:
                    server.send(head + b"\r\n" + body)
                    status, content, _ = server.reply()
            if fate in ("lose request", "lose reply"):
                proxy.on_loss()
                with suppress(OSError):
                    self.request.shutdown(socket.SHUT_RDWR)
                return
            if isinstance(fate, bytes):
                status, content = 200, fate
            elif not isinstance(fate, str):
                status, content = fate.status, fate.to_json()
            reply = b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n" % (status, len(content))
            self.request.sendall(reply + content)
            if fate == "pass and close":
                self.request.shutdown(socket.SHUT_RDWR)
                proxy.on_loss()
