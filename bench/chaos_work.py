"""What the chaos run's users and models do, and what is checked of it from outside."""

import itertools
import json
import random
import re
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from types import SimpleNamespace

from rota import Client, RotaError, Run
from rota.records import parse
from rota.testing import Fail, Hold, Say, Usage, UseTools, eventually, speaker
from rota.testing.model_server.script import Call
from tests.support import http
from tests.support.teams import apply, is_first
from tests.triggers.support import SECRET, deliver

CALL = Usage(input_tokens=10, output_tokens=100)  # One cent.
KEYS = {"prices": {"openai:test": {"input": 0, "output": 100}}}
REFUSE = "Refuse this."  # The person denies a call that has it among its arguments.
MEMBERS = [{"name": name, "max_tokens": 100} for name in ("lead", "a", "b", "asker")]
SCRIBES = [member | {"tools": ["files"]} for member in MEMBERS]
PLAN = [
    {"key": "one", "owner": "a", "brief": "one"},
    {"key": "two", "owner": "b", "brief": "two", "review": "user"},
    {"key": "three", "owner": "asker", "brief": "three", "after": ["one", "two"]},
]

# A lead's next calls, by how many of its earlier ones have been taken up.
DRIVING = {
    0: [{"action": "dispatch", "member": name, "max_usd": 1} for name in ("left", "right")],
    2: [{"action": "gate", "stage": "ship", "text": "Both are built."}],
}
SEATS = """SELECT count(token_hash), count(*) FILTER (WHERE loaded_revision = 2), (
        SELECT count(*) FROM sessions WHERE thread_id = t.main_thread_id)
    FROM contacts JOIN teams t ON t.id = team_id WHERE t.id = %s GROUP BY t.main_thread_id"""


def git(*arguments) -> str:
    who = ("-c", "user.name=chaos", "-c", "user.email=chaos@rota.invalid")
    done = subprocess.run(
        ["git", *who, *arguments], input="", capture_output=True, text=True, check=True
    )
    return done.stdout.strip()


def job_of(call: Call) -> str:
    """The newest, since the Manager's one conversation has many."""
    said = "\n".join(message["text"] for message in call.messages if message["role"] == "user")
    return re.findall(r"JOB-\d+", said)[-1]


def _shipped(remote: Path) -> list[str]:
    branch = git("-C", remote, "for-each-ref", "--format=%(refname)", "refs/heads/team")
    return git("-C", remote, "ls-tree", "--name-only", branch).split() if branch else []


@dataclass
class Followed:
    number: int
    run: Run
    event_ids: list[int]
    cancelled: bool


class Work:
    def __init__(self, cluster, model, seed, folder):
        self.cluster, self.model, self.seed, self.folder = cluster, model, seed, folder
        self.clients = [cluster.client(api) for api in cluster.apis]
        client = self.clients[0]
        self.boards: list[str] = []
        self.hooks: list[str] = []
        self.remotes: list[Path] = []
        self.prepared: dict[str, list[tuple[str, int]]] = {}
        self.parts: dict[str, Callable[[Call], list[tuple]]] = {}  # Others' tool calls, by member.
        self.teams = [
            apply(client, *MEMBERS, **KEYS),
            apply(client, *MEMBERS, tasks=PLAN, **KEYS),
            apply(client, *MEMBERS, budget={"per_day": {"usd": 0.2}}, **KEYS),
        ]
        self.teams.append(apply(client, *SCRIBES, **KEYS))
        self._nonces, self._tries = itertools.count(), defaultdict(itertools.count)
        model.script = self._reply

    def client_for(self, number: int) -> Client:
        return self.clients[number % len(self.clients)]

    def use(self, number: int) -> Followed:
        """Start a run, follow it to its end, and perhaps cancel it on the way."""
        rng = random.Random(f"{self.seed} {number}")
        client, team = rng.choice(self.clients), rng.choice(self.teams)
        body = {"teamId": team, "goal": f"JOB-{number}", "budget": {"usd": rng.choice((0.04, 1))}}
        cancel_at = rng.randint(1, 20) if rng.random() < 0.1 else None
        run = parse(self.post(client, "/api/runs", body, body["goal"]), Run)
        ids: list[int] = []
        while not run.ended or not ids:
            with suppress(RotaError):
                for event in client.events(run.id, after=ids[-1] if ids else None):
                    ids += [event.id] if event.id else []
                    if cancel_at and event.id == cancel_at:
                        client.cancel(run.id)
                run = client.get_run(run.id)
        return Followed(number, run, ids, cancelled=bool(cancel_at))

    def use_a_board(self, number: int) -> None:
        """A team of its own gets a chat message, and a chain of tasks with a lead's review."""
        client = self.client_for(number)
        members = [{"name": name, "max_tokens": 100} for name in ("boss", "talker", "worker")]
        members[2]["advisors"] = ["openai:test"]
        source = json.dumps({"name": f"board-{number}", "members": members, **KEYS})
        team = self.post(client, "/api/teams/apply", {"source": source}, f"team {number}")["id"]
        self.post(client, f"/api/teams/{team}/chat", {"message": f"JOB-{number}"}, f"chat {number}")
        after = []
        for step, metadata in enumerate(({"lead_review_required": True}, {})):
            params = {"team_id": team, "subject": f"JOB-{number} {step}", "owner": "worker"}
            params |= {"blocked_by": after, "metadata": metadata}
            call = {"jsonrpc": "2.0", "id": 1, "method": "teams.create_task", "params": params}
            after = [self.post(client, "/rpc", call, f"task {number} {step}")["task"]["id"]]
        self.boards.append(team)

    def use_a_hook(self, number: int) -> None:
        """A team of its own gets three webhook events, each sent twice, and a conversation."""
        client, job = self.client_for(number), f"JOB-{number}"
        source = json.dumps({"name": f"hook-{number}", "members": [{"name": "sentry"}], **KEYS})
        team = self.post(client, "/api/teams/apply", {"source": source}, f"hook {number}")["id"]
        config = {"path": job.lower(), "secret": SECRET, "goal": job + " {{payload.n}}"}
        trigger = {"trigger": {"sourceType": "webhook", "config": config}}
        hook = self.post(client, f"/api/teams/{team}/triggers", trigger, f"trigger {number}")
        for event in (1, 2, 3, 1, 2, 3):
            while not self._deliver(client, hook["hookPath"], {"n": event}):
                time.sleep(0.2)
        talk = self.post(client, f"/api/teams/{team}/conversations", {}, f"talk {number}")
        message = {"message": job, "epochId": talk["epochId"]}
        self.post(client, f"/api/teams/{team}/members/sentry/send", message, f"send {number}")
        eventually(lambda: self._completed(client, team) >= 4, 600)
        self.hooks.append(team)

    def use_an_item(self, number: int) -> None:
        """A team of its own takes a goal through a gate, with two seats in a git repository."""
        client, remote = self.client_for(number), self.folder / f"{number}.git"
        git("init", "-q", "--bare", "-b", "main", remote)
        first = git("-C", remote, "commit-tree", "-m", "Start", git("-C", remote, "mktree"))
        git("-C", remote, "update-ref", "refs/heads/main", first)
        members = [{"name": name, "max_tokens": 100} for name in ("driver", "left", "right")]
        for seat in members[1:]:
            seat["tools"] = ["shell"]
        keys = {"stages": ["execute", "ship"], "gates": ["ship"], "repo": str(remote), **KEYS}
        source = json.dumps({"name": f"item-{number}", "members": members, **keys})
        team = self.post(client, "/api/teams/apply", {"source": source}, f"item {number}")["id"]
        self.post(client, "/api/runs", {"teamId": team, "goal": f"JOB-{number}"}, f"goal {number}")
        self.remotes.append(remote)

    def use_contacts(self, number: int) -> None:
        """A repository gets its seats and a bound lead, and a developer two revisions of a role."""
        client = self.client_for(number)
        keys = (f"contacts {number} {step}" for step in itertools.count())

        def ask(verb: str, **arguments) -> dict:
            caller = {"repository": f"/shop-{number}", "conversation": f"talk-{number}"}
            return self.post(client, f"/api/team/{verb}", caller | arguments, next(keys))

        offer = ask("enable")
        documents = {"0_Project Manager.md": offer["role_instructions"]}
        ask("session-acknowledge", activation=offer["activation_token"], documents=documents)
        answers = [ask("session-ensure", agent=2)]
        time.sleep(random.Random(f"{self.seed} {number}").uniform(0, 1.5))
        ask("roles-sync", documents={"1_Developer.md": "Test first."})
        answers.append(ask("session-ensure", agent=2))
        self.prepared[offer["project_id"]] = [
            (each["action"], each["role_revision_index"]) for each in answers
        ]

    def answer_decisions(self, done: threading.Event) -> None:
        agreeing = {
            "review": "approve",
            "gate": "approve",
            "approval": "allow",
            "budget": "raise",
            "breaker": "continue",
            "notice": "dismiss",
        }
        for client in itertools.cycle(self.clients):
            if done.wait(0.2):
                return
            with suppress(RotaError):
                for decision in client.decisions():
                    refused = REFUSE in (decision.detail or "")
                    choice = "deny" if refused else agreeing.get(decision.kind)
                    with suppress(RotaError):
                        client.answer(decision.id, choice, text="Yes")

    def check(self, followed: list[Followed]) -> dict[str, list]:
        sql = self.cluster.sql
        last_events = dict(sql("SELECT id::text, last_event FROM runs"))
        tasks = dict(sql("SELECT run_id::text, count(*) FROM tasks GROUP BY 1"))
        journaled = {
            int(nonce)
            for (text,) in sql("SELECT reply->>'text' FROM steps WHERE reply IS NOT NULL")
            for nonce in re.findall(r"NONCE-(\d+)", text)
        }
        answered = {call.key: call for call in self.model.calls if call.nonce in journaled}
        complete = [each for each in followed if each.run.status == "completed"]
        return {
            "lost: a run that nobody cancelled has no right result": [
                each.run
                for each in followed
                if not (each.run.result or "").startswith(f"DONE JOB-{each.number} ")
                and not (each.cancelled and each.run.status == "cancelled")
            ],
            "duplicated: a run was started twice": sql(
                "SELECT goal FROM runs WHERE kind = 'goal' GROUP BY goal HAVING count(*) > 1"
            ),
            "duplicated: a journaled model call was made again": [
                call.key
                for call in self.model.calls
                if call.key in answered and call.at > answered[call.key].closed_at
            ],
            "duplicated: a finished run has the wrong number of tasks": [
                each.run.id for each in complete if tasks[each.run.id] != 4
            ],
            "lost or duplicated: a board's tasks, or its chat": sql(
                """SELECT id FROM teams t WHERE id::text = ANY(%s) AND NOT (
                (SELECT array_agg(status) FROM tasks WHERE team_id = t.id) = '{completed,completed}'
                AND (SELECT count(*) FROM messages WHERE thread_id = t.main_thread_id
                     AND author = 'user') = 1
                AND (SELECT count(*) FROM messages WHERE thread_id = t.main_thread_id
                     AND author_name = 'talker') >= 1)""",
                self.boards,
            ),
            "lost or duplicated: a webhook's run, or a message to one member": sql(
                """SELECT team_id FROM runs WHERE team_id::text = ANY(%s)
                GROUP BY 1 HAVING count(*) <> 4""",
                self.hooks,
            ),
            "lost or duplicated: a seat's run": sql(
                """SELECT team_id, array_agg(error) FROM dispatches GROUP BY 1
                HAVING array_agg(status) <> '{ok,ok}'"""
            ),
            "lost: a shipped branch, or a seat's commit in it": [
                remote for remote in self.remotes if _shipped(remote) != ["left", "right"]
            ],
            "lost or duplicated: a contact's session, its role, or a lead's binding": [
                team
                for team, answers in self.prepared.items()
                if answers != [("created", 1), ("reused", 2)] or sql(SEATS, team) != [(1, 1, 1)]
            ],
            "duplicated: a stored file was written twice": sql(
                "SELECT thread_id FROM thread_files GROUP BY thread_id, path HAVING count(*) > 1"
            ),
            "missed or repeated events": [
                each.run.id
                for each in followed
                if each.event_ids != list(range(1, last_events[each.run.id] + 1))
            ],
        }

    def post(self, client, path: str, body: dict, key: str) -> dict:
        """As a careful program would: one key, for as long as it takes."""
        server = SimpleNamespace(url=client.url, token=self.cluster.token)
        while True:
            with suppress(OSError, HTTPException, ValueError):
                status, reply = http.call(server, "POST", path, body, {"Idempotency-Key": key})
                if status == 200 and (answer := reply.get("data") or reply.get("result")):
                    return answer
                assert status == 503 or "Postgres" in str(reply), reply
            time.sleep(0.2)

    def await_end(self, client: Client, run_id: str) -> None:
        def has_ended() -> bool:
            time.sleep(0.2)
            with suppress(RotaError):
                return client.get_run(run_id).ended
            return False

        eventually(has_ended, 600)

    def _deliver(self, client, path: str, payload: dict) -> bool:
        with suppress(OSError, HTTPException, ValueError):
            status, reply = deliver(client, path, payload)
            assert status in (200, 202, 503), reply
            return status != 503
        return False

    def _completed(self, client, team: str) -> int:
        with suppress(RotaError):
            return sum(run.status == "completed" for run in client.runs(team))
        return 0

    def _reply(self, call):
        """`a` delegates further, `b` writes, `asker` asks a person. Each run has four tasks."""
        job, name = job_of(call), speaker(call)
        brief = call.messages[0]["text"].rpartition("Your task: ")[2][:16]
        if name == "sentry":
            brief = call.messages[0]["text"]  # It says which event this is.
        call.key, call.nonce = (job, name, brief, len(call.messages)), next(self._nonces)
        rng = random.Random(f"{self.seed} {call.key} {next(self._tries[call.key])}")
        if rng.random() < 0.05:
            return rng.choice((Fail(500, "boom"), Fail(429, "slow", {"Retry-After": "1"})))
        text, tools = f"DONE {job} NONCE-{call.nonce}", []
        if name in self.parts:
            tools = self.parts[name](call)
        elif is_first(call) and name == "lead" and "fixed plan" not in call.text:
            tools = [("delegate", {"member": m, "brief": m}) for m in ("a", "b", "asker")]
        elif is_first(call) and name == "a":
            tools = [("delegate", {"member": "b", "brief": "sub"})]
        elif is_first(call) and name == "asker":
            tools = [("ask_user", {"question": "May I?"})]
        elif is_first(call) and name == "b" and "files" in call.tools:
            tools = [("files", {"action": "write", "path": f"{brief}.md", "content": job})]
        elif name == "driver":
            tools = [("items", step) for step in DRIVING.get(call.context.count("Under way."), ())]
        elif name in ("left", "right") and (is_first(call) or "Outcome unknown" in call.last):
            # Repeatable, as a careful model's would be, since it cannot tell how far the last got.
            commit = f"touch {name}; git add {name}; git commit -qm {name}"
            tools = [
                ("shell", {"command": f"rm -f $(git rev-parse --git-dir)/index.lock; {commit}"})
            ]
        elif name == "boss" and "waits for your review" not in call.last:
            text += " @talker"
        gate = threading.Event()
        threading.Timer(rng.uniform(0, 0.6), gate.set).start()
        reply = UseTools(*tools, text=text, usage=CALL) if tools else Say(text, usage=CALL)
        return Hold(reply, gate, after_chunks=rng.choice((0, 1)))
