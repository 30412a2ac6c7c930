"""A real HTTP hop between an edge and its server, which records and can misbehave."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    """`fault` applies to blobs. While `gate` is clear, they wait at it.

    It drops a poll's `wait`, as a server from before long polling would ignore it.
    """

    request_queue_size = 64

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = server.client()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.fault = None
        self.delay = 0
        self.uploads = []
        self.refuses_uploads = False
        self.lost_answers = 0  # This many uploads reach the server and get no answer.
        self.rewrite_manifest = lambda body: body
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.fault = None
        self.gate.set()
        self.shutdown()
        super().__exit__(*error)

    def handle_error(self, *_):
        """Prints no traceback when the server is down. The caller sees the connection close."""

    def blob_requests(self):
        return [path for path, _ in self.requests if path.startswith("/blobs/")]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        proxy = self.server
        proxy.requests.append((self.path, str(self.headers)))
        response = proxy.upstream.get(self.path.partition("?")[0], headers=dict(self.headers))
        time.sleep(proxy.delay)
        body = response.content
        fault = None
        if self.path.startswith("/blobs/"):
            proxy.gate.wait()
            fault = proxy.fault
        elif response.status_code == 200:
            body = proxy.rewrite_manifest(body)
        with suppress(OSError):
            self._answer(response.status_code, body, fault)

    def do_POST(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        proxy.uploads.append(body)
        if proxy.refuses_uploads:
            self._answer(503, b"", None)
            return
        response = proxy.upstream.post(self.path, content=body, headers=dict(self.headers))
        proxy.lost_answers -= 1
        fault = "hangs up" if proxy.lost_answers >= 0 else None
        self._answer(response.status_code, response.content, fault)

    def _answer(self, status, body, fault):
        while fault == "silent" == self.server.fault:
            time.sleep(0.02)
        if fault in ("silent", "hangs up"):
            return
        self.send_response({"5xx": 500, "missing": 404}.get(fault, status))
        self.end_headers()
        if fault == "drips":
            while body and self.server.fault == "drips":
                self.wfile.write(body[:1])
                body = body[1:]
                time.sleep(0.05)
        while fault == "endless":
            self.wfile.write(body)
        damaged = {"truncated": body[:-1], "corrupt": body[::-1]}
        self.wfile.write(damaged.get(fault, body))
