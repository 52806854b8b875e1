"""A relay on loopback that drops connections in the middle of a request."""

import contextlib
import socket
import threading


class BadLine:
    """Relays to a port, and cuts the line each time that `every` more bytes have gone up it."""

    def __init__(self, port, every):
        self._port, self._every, self._left = port, every, every
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.num_cuts = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                for route in [(client, server, True), (server, client, False)]:
                    threading.Thread(target=self._relay, args=route, daemon=True).start()

    def _relay(self, source, sink, is_upward):
        with contextlib.suppress(OSError), source:
            while data := source.recv(256):
                sink.sendall(data)
                self._left -= len(data) * is_upward
                if is_upward and self._left <= 0:
                    self._left = self._every
                    self.num_cuts += 1
                    source.shutdown(socket.SHUT_RDWR)
                    break
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
