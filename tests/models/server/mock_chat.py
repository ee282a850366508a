"""A chat API on loopback, which can be told what to serve and how to misbehave."""

import json
import time

from models.server import mock_server


def echo(body):
    return {"content": " | ".join(message["content"] for message in body["messages"])}


class Handler(mock_server.Handler):
    def do_GET(self):
        listing = self.server.listing if self.path.endswith("/models") else None
        self.reply(200 if listing else 404, listing if self.server.bare else {"data": listing})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.times.append(time.monotonic())
        self.server.keys.append(self.headers["Authorization"])
        self.server.azure_keys.append(self.headers["api-key"])
        if self.path != self.server.prefix + "/chat/completions" + self.server.query:
            return self.reply(404, {"error": "no such path"})
        choice = {"message": self.server.answer(body), "finish_reason": "stop"}
        usage = {"prompt_tokens": 7, "completion_tokens": 5, "total_tokens": 12}
        reply = {"model": self.server.answers_as, "choices": [choice], "usage": usage}
        status = self.server.meddle(body, reply)
        self.reply(status or 200, reply)

    def end_headers(self):
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        super().end_headers()


def chat_server(answer=echo):
    """`answer(request)` gives the reply's message."""
    server = mock_server.MockServer()
    server.RequestHandlerClass, server.answer, server.prefix = Handler, answer, "/v1"
    server.listing = [{"id": "its-name", "root": "/models/first"}, {"id": "another"}]
    server.answers_as, server.retry_after, server.times = "its-name", None, []
    server.bare, server.query, server.azure_keys = False, "", []
    return mock_server.serving(server)
