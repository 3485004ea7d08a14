"""A coding CLI that follows a plan: `fake_cli.py PLAN.json`, on the standard library alone.

The plan holds `prompts`, a list of steps for each prompt, whose last entry is repeated. Each step
is the name of one of the methods below, and its arguments. `verdicts` is the like, for each time
that it is asked whether the work is done. All that it sees goes to `diary.jsonl`.
"""

import http.client
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

PLAN = Path(sys.argv[1])
DIARY = PLAN.with_name("diary.jsonl")
plan = json.loads(PLAN.read_text())
ids = itertools.count(1)
THINKING = {"id": "thinking", "name": "Thinking", "category": "thought_level", "type": "select"}
THINKING |= {"currentValue": "high", "options": [{"value": v, "name": v} for v in ("low", "high")]}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    return json.loads(sys.stdin.readline() or sys.exit())


def note(kind, value):
    with DIARY.open("a") as diary:
        diary.write(json.dumps([kind, value]) + "\n")


def noted(kind):
    entries = map(json.loads, DIARY.read_text().splitlines())
    return [value for each, value in entries if each == kind]


class Steps:
    def __init__(self, session, servers):
        self.session, self.servers = session, servers
        self.answer = {"result": {"stopReason": "end_turn"}}

    def update(self, kind, /, **fields):
        update = {"sessionUpdate": kind, **fields}
        send(method="session/update", params={"sessionId": self.session, "update": update})

    def say(self, *pieces):
        for text in pieces:
            self.update("agent_message_chunk", content={"type": "text", "text": text})

    def spell(self, variable):
        self.say(*os.environ[variable])

    def tool(self, title, kind="execute", output="", status="completed"):
        call = {"toolCallId": f"call-{next(ids)}"}
        self.update("tool_call", title=title, kind=kind, **call)
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        self.update("tool_call_update", status=status, content=content, **call)

    def terminal(self, title, *pieces):
        call = {"toolCallId": f"call-{next(ids)}"}
        self.update("tool_call", title=title, kind="execute", **call)
        for data in pieces:
            self.update("tool_call_update", _meta={"terminal_output_delta": {"data": data}}, **call)
        self.update("tool_call_update", status="completed", **call)

    def shell(self, command):
        ran = subprocess.run(command, shell=True, capture_output=True, text=True)
        self.tool(command, "execute", ran.stdout, "failed" if ran.returncode else "completed")

    def ask(self, title, kind, meta=None, shows_input=True):
        kinds = ("allow_always", "allow_once", "reject_once")
        call = {"toolCallId": f"call-{next(ids)}"}
        params = {
            "sessionId": self.session,
            "toolCall": {**call, "title": title, "kind": kind, "rawInput": {"what": title}},
            "options": [{"optionId": each, "name": each, "kind": each} for each in kinds],
        }
        params["toolCall"] |= {"_meta": meta} | ({} if shows_input else {"rawInput": None})
        send(id=next(ids), method="session/request_permission", params=params)
        chosen = receive()["result"]["outcome"].get("optionId")
        note("permission", chosen)
        status = "completed" if chosen == "allow_once" else "failed"
        self.update("tool_call_update", status=status, **call)

    def team(self, name, arguments, times=1):
        """The calls share a connection, as those of a real CLI do."""
        (server,) = self.servers
        address = urlsplit(server["url"])
        web = http.client.HTTPConnection(address.netloc)
        headers = {header["name"]: header["value"] for header in server["headers"]}
        headers |= {"Content-Type": "application/json"}
        headers |= {"Accept": "application/json, text/event-stream"}

        def post(**message):
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            web.request("POST", address.path, body, headers)
            with web.getresponse() as r:
                headers.setdefault("Mcp-Session-Id", r.headers["Mcp-Session-Id"])
                return [json.loads(line[5:]) for line in r if line.startswith(b"data: {")]

        client = {"name": "fake", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        post(id=1, method="initialize", params=hello)
        post(method="notifications/initialized")
        for number in range(2, 2 + times):
            start, params = time.monotonic(), {"name": name, "arguments": arguments}
            called = post(id=number, method="tools/call", params=params)
            note("team seconds", time.monotonic() - start)
            note("team", called[-1]["result"]["content"][0]["text"])
            self.tool(f"mcp__rota__{name}", "other")
        web.close()

    def report(self, fields):
        self.update("usage_update", **{"used": 0, "size": 200_000, **fields})

    def call(self, usd, tokens):
        usage = {"inputTokens": tokens, "outputTokens": 0, "totalTokens": tokens}
        send(method="_rota/call", params={"usd": usd, "usage": usage})

    def info(self, meta):
        self.update("session_info_update", _meta=meta)

    def cost(self, total):
        self.report({"cost": {"amount": total, "currency": "USD"}})

    def until_cancelled(self, reason="cancelled"):
        note("heard", receive()["method"])
        self.end(reason)

    def until_exists(self, file):
        while not Path(file).exists():
            time.sleep(0.02)

    def hang(self, mark="hanging"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)", mark])
        note("hanging", True)
        time.sleep(600)

    def crash(self, words):
        sys.exit(words)

    def end(self, reason, usage=None):
        self.answer = {"result": {"stopReason": reason, "usage": usage}}

    def error(self, code, message):
        self.answer = {"error": {"code": code, "message": message}}


def serve():
    note("start", dict(os.environ))
    print("A banner, which is not JSON.", flush=True)
    session = servers = None
    while True:
        message = receive()
        method, params, answer = message["method"], message["params"], {"result": {}}
        if method == "initialize":
            can = {"loadSession": True, "mcpCapabilities": {"http": True}}
            answer = {"result": {"protocolVersion": 1, "agentCapabilities": can}}
        elif method == "session/load" and plan.get("forgets"):
            answer = {"error": {"code": -32002, "message": "No such session"}}
        elif method in ("session/new", "session/load"):
            session, servers = params.get("sessionId", os.urandom(8).hex()), params["mcpServers"]
            note(method, servers)
            modes = {"currentModeId": "usual", "availableModes": []}
            answer = {"result": {"sessionId": session, "configOptions": [THINKING], "modes": modes}}
        elif method == "session/set_config_option":
            note("setting", [params["configId"], params["value"]])
            answer = {"result": {"configOptions": [THINKING]}}
        elif method == "session/set_mode":
            note("mode", params["modeId"])
        elif method == "session/prompt":
            text = params["prompt"][0]["text"]
            kind = "verdict" if "reply NOT DONE" in text.rpartition("For you now:")[2] else "prompt"
            lists = plan.get(f"{kind}s") or [[["say", "DONE"]]]
            number = min(len(noted(kind)), len(lists) - 1)
            note(kind, text)
            steps = Steps(session, servers)
            for name, *arguments in lists[number]:
                getattr(steps, name)(*arguments)
            answer = steps.answer
        if method == "session/load" and "result" in answer:
            Steps(session, servers).say("replayed before")
            send(id=message["id"], **answer)
            Steps(session, servers).say("replayed after")
            Steps(session, servers).tool("a replayed tool")
        elif "id" in message:
            send(id=message["id"], **answer)


serve()
