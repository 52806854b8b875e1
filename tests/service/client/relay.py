"""A loopback relay to a test's own service, which breaks connections or refuses requests."""

import contextlib
import selectors
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    """`tamper(data, is_request)` sees all that passes. It may return an action."""

    daemon_threads = True

    def __init__(self, api, tamper):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target, self.tamper = ("127.0.0.1", api.base_url.port), tamper
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def cut(data, sender, receiver):
    """Pass on half, then hang up."""
    receiver.sendall(data[: len(data) // 2])


def refuse(status):
    def action(data, sender, receiver):
        head = f"HTTP/1.1 {status} No\r\nRetry-After: 0\r\nContent-Length: 0\r\nConnection: close"
        sender.sendall(f"{head}\r\n\r\n".encode())
        sender.shutdown(socket.SHUT_WR)
        while sender.recv(2**16):  # closing on unread bytes would reset the connection
            pass

    return action


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as service, contextlib.suppress(OSError):
            other = {self.request: service, service: self.request}
            waiting = selectors.PollSelector()  # select() takes no descriptor beyond 1,023
            for each in other:
                waiting.register(each, selectors.EVENT_READ)
            while ready := waiting.select(60):
                sender = ready[0][0].fileobj
                if not (data := sender.recv(2**16)):
                    return
                if action := self.server.tamper(data, sender is self.request):
                    action(data, sender, other[sender])
                    return
                other[sender].sendall(data)
