"""A chat server on loopback that says what a test tells it to."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-not-for-any-log"


def completion(content, **more):
    return json.dumps({"choices": [{"message": {"content": content}, **more}]}).encode()


class Chat(ThreadingHTTPServer):
    """`reply` is a status and a body. With None it sends its headers, and then only a trickle."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.reply, self.location = [], None, None
        self.ended = threading.Event()
        self.settings = {
            "second_reader": f"{self.url}/v1/",
            "second_reader_model": "big",
            "second_reader_key": KEY,
        }

    def say(self, answer, quote):
        self.reply = 200, completion(json.dumps({"quote": quote, "answer": answer}))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        chat, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        chat.requests.append({"path": self.path, "headers": self.headers, **json.loads(body)})
        with contextlib.suppress(OSError):
            self.send_response(chat.reply[0] if chat.reply else 200)
            if chat.location:
                self.send_header("Location", chat.location)
            self.end_headers()
            while not chat.reply and not chat.ended.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write(chat.reply[1] if chat.reply else b"")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def chat_server():
    with Chat() as chat:
        threading.Thread(target=chat.serve_forever, args=(0.01,)).start()
        try:
            yield chat
        finally:
            chat.ended.set()
            chat.shutdown()
