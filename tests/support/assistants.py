"""Loopback servers that speak the OpenAI protocol: a planted one, and transformers' own."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

from support.checkout import BIN
from support.servers import serve

MODEL = "planted"


def last_number(text):
    """Reply as a copier does."""
    numbers = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)
    return f"It is {numbers[-1] if numbers else 5}."


class Assistant:
    """Answers with `say(text)`, unless `fault(text)` returns a way to fail.

    That is (status, headers, body), "drop", "hang", "trickle", or a dict to lay over the reply's
    choice. If `respond` is set, it takes each request's body and returns (status, JSON) instead.
    """

    def __init__(self):
        self.url, self.key = None, None
        self.say, self.fault = last_number, lambda text: None
        self.respond, self.bodies = None, []
        self.asked, self.answered, self.headers, self.paths = [], [], [], []
        self.hanging, self.released = threading.Semaphore(0), threading.Event()

    def fail_first(self, *faults):
        pending = list(faults)
        self.fault = lambda text: pending.pop(0) if pending else None

    def refusal(self, request, authorization):
        if self.key and authorization != f"Bearer {self.key}":
            return 401, {}, f"Incorrect API key provided: {authorization}"
        if request["model"] != MODEL:
            return 404, {}, f"The model `{request['model']}` does not exist."
        return None


@contextmanager
def planted_assistant():
    assistant = Assistant()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            turns = (f"{turn['role']}: {turn['content']}" for turn in request.get("messages", ()))
            text = request.get("prompt") or "\n".join(turns)
            assistant.asked.append(text)
            assistant.headers.append(dict(self.headers))
            assistant.paths.append(self.path)
            assistant.bodies.append(request)
            if assistant.respond:
                status, reply = assistant.respond(request)
                return self.send(status, {}, json.dumps(reply))
            if self.path not in ("/v1/chat/completions", "/v1/completions"):
                return self.send(404, {}, "Not Found")
            refusal = assistant.refusal(request, self.headers["Authorization"])
            with suppress(ConnectionError):
                self.answer(refusal or assistant.fault(text) or {}, text)

        def answer(self, fault, text):
            if fault == "hang":
                assistant.hanging.release()
                assistant.released.wait(60)
            elif fault == "trickle":
                self.send(200, {"Content-Length": 10**6}, "")
                while not assistant.released.wait(0.05):
                    self.wfile.write(b" ")
            elif isinstance(fault, tuple):
                self.send(*fault)
            elif fault != "drop":
                said = assistant.say(text)
                choice = {"text": said, "message": {"content": said}, "finish_reason": "stop"}
                assistant.answered.append(text)
                self.send(200, {}, json.dumps({"choices": [choice | fault]}))

        def send(self, status, headers, body):
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(body.encode())}
            for name, value in (usual | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with serve(Handler) as url:
        assistant.url = f"{url}/v1"
        try:
            yield assistant
        finally:
            assistant.released.set()


@contextmanager
def transformers_server(model):
    """Yield the address at which `transformers serve` runs this folder's model."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [BIN / "transformers", "serve", model, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--device", "cpu", "--log-level", "warning"]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            assert server.poll() is None, "The server ended before it listened."
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def completion(content, reason="stop", message=(), **usage):
    """Return the status and JSON of a reply, for an assistant's `respond`."""
    choice = {"text": content, "message": {"content": content, **dict(message)}}
    return 200, {"choices": [choice | {"finish_reason": reason}], "usage": usage}


def words_in(turns):
    return sum(len(turn["content"].split()) for turn in turns)


def thinking_server(say, tokens, shown):
    """Return a `respond` whose thinking counts towards the limit, and is `shown` in some way."""

    def respond(request):
        limit = request.get("max_tokens") or request["max_completion_tokens"]
        words = say(request["messages"][-1]["content"]).split()
        thought, said = "hm " * min(tokens, limit), " ".join(words[: max(0, limit - tokens)])
        reason = "stop" if tokens + len(words) <= limit else "length"
        usage = {"completion_tokens": min(limit, tokens + len(words))}
        if shown == "tags":
            said = f"<think>{thought}" + f"</think>{said}" * (limit > tokens)
        if shown == "last tag":  # the template has opened the block
            said = thought + f"</think>{said}" * (limit > tokens)
        if shown == "total":
            usage = {
                "completion_tokens": len(said.split()),
                "total_tokens": usage["completion_tokens"],
            }
        if shown == "error" and reason == "length":
            return 400, {"error": {"message": "max_tokens or model output limit was reached."}}
        if shown == "usage":
            usage["completion_tokens_details"] = {"reasoning_tokens": min(tokens, limit)}
        field = {"reasoning_content": thought} if shown == "field" else {}
        return completion(said or None, reason, field, **usage)

    return respond
