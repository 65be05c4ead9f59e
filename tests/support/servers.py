"""Loopback servers: files, a real SPARQL store, and a proxy that fails on demand."""

import socket
import subprocess
import sys
import threading
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def serve(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serve_folder(folder):
    return serve(partial(SimpleHTTPRequestHandler, directory=folder))


@contextmanager
def oxigraph(folder, *graphs):
    program, store = Path(sys.executable).with_name("oxigraph"), folder / "store"
    subprocess.run(
        [program, "load", "--location", store, "--file", *graphs], check=True, capture_output=True
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "serve-read-only", "--location", store, "--bind", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/query"
        finally:
            server.terminate()


class Proxy:
    """Forwards queries, unless `fault(query)` returns a way to fail.

    That is (status, headers, body), or one of "cut", "short", "drop", "silence" and "trickle".
    """

    def __init__(self, upstream):
        self.upstream, self.url = upstream, None
        self.fault = lambda query: None
        self.asked, self.answered, self.agents = [], [], set()
        self.busy, self.overlapped = threading.Lock(), False

    def fail_first(self, *faults):
        pending = list(faults)
        self.fault = lambda query: pending.pop(0) if pending else None

    def forward(self, form):
        request = urllib.request.Request(self.upstream, form, {"Accept": "application/json"})
        self.overlapped |= self.busy.locked()
        with self.busy, urllib.request.urlopen(request) as response:
            return response.read()


@contextmanager
def faulty_proxy(upstream):
    proxy = Proxy(upstream)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            query = urllib.parse.parse_qs(form.decode())["query"][0]
            proxy.asked.append(query)
            proxy.agents.add(self.headers["User-Agent"])
            with suppress(ConnectionError):
                self.answer(proxy.fault(query), query, proxy.forward(form))

        def answer(self, fault, query, body):
            if fault is None:
                proxy.answered.append(query)
                self.send(200, {}, body)
            elif fault == "cut":
                self.send(200, {}, body[:-9] + b"java.util.concurrent.TimeoutException")
            elif fault == "short":
                self.send(200, {"Content-Length": len(body)}, body[:-9])
            elif fault == "silence":
                time.sleep(1.5)
            elif fault == "trickle":
                self.send(200, {"Content-Length": 10**6}, b"{")
                for _ in range(50):
                    time.sleep(0.2)
                    self.wfile.write(b" ")
            elif fault != "drop":
                self.send(*fault)

        def send(self, status, headers, body):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with serve(Handler) as proxy.url:
        yield proxy
