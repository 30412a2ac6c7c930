"""A real HTTP hop between an edge and its server, which records and can misbehave."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    """`fault` applies to blobs. While `gate` is clear, they wait at it."""

    request_queue_size = 64

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = server.client()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.fault = None
        self.rewrite_manifest = lambda body: body
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.fault = None
        self.gate.set()
        self.shutdown()
        super().__exit__(*error)

    def blob_requests(self):
        return [path for path, _ in self.requests if path.startswith("/blobs/")]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        proxy = self.server
        proxy.requests.append((self.path, str(self.headers)))
        response = proxy.upstream.get(self.path, headers=dict(self.headers))
        status, body, fault = response.status_code, response.content, None
        if self.path.startswith("/blobs/"):
            proxy.gate.wait()
            fault = proxy.fault
        elif status == 200:
            body = proxy.rewrite_manifest(body)
        with suppress(OSError):
            self._answer(status, body, fault)

    def _answer(self, status, body, fault):
        while fault == "silent" == self.server.fault:
            time.sleep(0.02)
        if fault in ("silent", "hangs up"):
            return
        self.send_response(500 if fault == "5xx" else status)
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
