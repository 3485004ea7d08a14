"""A scripted model for Codex and Gemini CLI, which ask for more than Rota's own calls do.

A reply is text, an HTTP status, ("shell", command), ("ask", command) for one that needs
permission, or a team tool's (name, arguments).
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 10


class VendorServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.replies, self.requests = f"http://127.0.0.1:{self.server_port}", [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply_to(self, body):
        if "rota" not in json.dumps(body.get("tools")):
            return "A title"  # A side call, such as one that names the session.
        self.requests.append(json.dumps(body))
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply_to(body)
        failed = isinstance(reply, int)
        self.send_response(reply if failed else 200)
        self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
        self.end_headers()
        if failed:
            self.wfile.write(json.dumps({"error": {"code": reply, "message": "No model"}}).encode())
            return
        events = as_codex if self.path.endswith("/responses") else as_gemini
        for event in events(reply, f"id_{len(self.server.requests)}"):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


def as_codex(reply, name):
    match reply:
        case str():
            item = {"type": "message", "role": "assistant", "id": name, "content": []}
            yield {"type": "response.output_item.added", "item": item}
            yield {"type": "response.output_text.delta", "delta": reply}
            item["content"] = [{"type": "output_text", "text": reply}]
        case "shell", command:
            item = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        case "ask", command:
            asking = {"cmd": command, "sandbox_permissions": "require_escalated"}
            item = {"name": "exec_command", "arguments": json.dumps(asking)}
        case tool, arguments:
            item = {"namespace": "mcp__rota", "name": tool, "arguments": json.dumps(arguments)}
    if "name" in item:
        item |= {"type": "function_call", "call_id": name}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    usage["total_tokens"] = TOKENS_IN + TOKENS_OUT
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def as_gemini(reply, name):
    match reply:
        case str():
            part = {"text": reply}
        case "shell" | "ask", command:
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        case tool, arguments:
            part = {"functionCall": {"name": f"mcp_rota_{tool}", "args": arguments}}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    usage["totalTokenCount"] = TOKENS_IN + TOKENS_OUT
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage, "responseId": name}
