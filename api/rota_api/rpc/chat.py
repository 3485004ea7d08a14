"""The group chat, and the work thread. Times here are epoch milliseconds."""

from rota_api.rpc.records import Json
from rota_api.rpc.table import method
from rota_api.rpc.task_records import outcome
from rota_services.actors import Actor
from rota_services.chat import actions, messages
from rota_services.db.schema.work import Message, MessageKind
from rota_services.db.tx import Tx
from rota_services.errors import Invalid
from rota_services.tasks.queries import artifacts_of, list_tasks
from rota_services.views import milliseconds


@method("teams.chat.send")
def send(tx: Tx, actor: Actor, *, team_id: str, message: str) -> Json:
    return {"run_id": tx.perform(actions.send_message, actor, team_id, message).id}


@method("teams.chat.cancel")
def cancel(tx: Tx, actor: Actor, *, run_id: str) -> Json:
    if not run_id.strip():
        raise Invalid("`run_id` is blank.")
    stopped = tx.perform(actions.cancel_replies, actor, run_id)
    return {
        "run_id": stopped.run.id,
        "cancelled": True,
        "members_running": stopped.turns,
        "members_signalled": stopped.turns,
    }


@method("teams.chat.history", reads=True)
def history(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    return {"items": list(map(_bubble, actions.history(tx, actor, team_id)))}


@method("teams.chat.thread", reads=True)
def thread(tx: Tx, actor: Actor, *, team_id: str) -> Json:
    tasks = sorted(list_tasks(tx, actor, team_id), key=lambda task: task.serial)
    items: list[Json] = [
        {
            "kind": "task",
            "agent_id": task.owner_id or "",
            "title": task.subject,
            "content": outcome(task) or task.brief,
            "timestamp": milliseconds(task.created_at),
        }
        for task in tasks
    ]
    items += [
        {
            "kind": "artifact",
            "agent_id": artifact.agent_id,
            "title": artifact.title,
            "content": artifact.text,
            "timestamp": milliseconds(artifact.created_at),
            "artifact_id": artifact.id,
        }
        for artifact in artifacts_of(tx, tasks)
    ]
    return {"items": sorted(items, key=lambda item: item["timestamp"])}


def _bubble(message: Message) -> Json:
    notice = message.kind is MessageKind.NOTICE
    speaker = "user" if message.author == messages.USER else "agent"
    return {
        "from_agent": message.author,
        "content": message.text,
        "msg_type": "system_notification" if notice else "message",
        "kind": "system" if notice else speaker,
        "created_at": milliseconds(message.created_at),
    }
