"""A proxy in front of a real cluster that loses the requests or replies that a test chooses."""

import socket
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

from tests.wire import Socket


class Proxy(ThreadingTCPServer):
    """`fates` holds what happens to the next requests: "lose reply", "lose request" or a reply to
    send in the server's place. Once it is empty, `default` does."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.fates, self.default = [], "pass"
        self.requests = []
        self.on_loss = lambda: None
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy, stream = self.server, self.request.makefile("rb")
        while head := b"".join(iter(lambda: stream.readline().removeprefix(b"\r\n"), b"")):
            body = stream.read(int(head.rpartition(b"content-length:")[2]))
            proxy.requests.append(head)
            fate = proxy.fates.pop(0) if proxy.fates else proxy.default
            if fate in ("pass", "lose reply"):
                with Socket(proxy.upstream) as server:
                    server.send(head + b"\r\n" + body)
                    status, content, _ = server.reply()
            if fate in ("lose request", "lose reply"):
                proxy.on_loss()
                with suppress(OSError):
                    self.request.shutdown(socket.SHUT_RDWR)
                return
            if fate != "pass":
                status, content = fate.status, fate.to_json()
            reply = b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n" % (status, len(content))
            self.request.sendall(reply + content)
