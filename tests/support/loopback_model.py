"""A scripted model behind OpenAI's chat API, on loopback. It also accepts telemetry, and drops it."""

import json
from collections import defaultdict
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


class LoopbackModel(LoopbackServer):
    """`scripts` maps a task's text to its replies, each of them code or a `(tool name, arguments)` pair."""

    def __init__(self, scripts):
        self.scripts = scripts
        self.prompts = defaultdict(list)
        super().__init__(_Handler)

    def complete(self, request):
        prompt = str(request["messages"])
        task = next(task for task in self.scripts if task in prompt)
        reply = self.scripts[task][len(self.prompts[task])]
        self.prompts[task].append(prompt.replace("\\'", "'"))
        if isinstance(reply, str):
            message = {"content": f"Thought: next step.\n<code>\n{reply}\n"}
        else:
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            message = {
                "content": "",
                "tool_calls": [{"id": f"c{len(prompt)}", "type": "function", "function": function}],
            }
        return {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_chat = self.path.endswith("/chat/completions")
        body = json.dumps(self.server.owner.complete(json.loads(sent))).encode() if is_chat else b""
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
