"""Many triggers, and many firings of one. `bench.schedules` times how late a schedule fires."""

import time

from bench import rig
from bench.scale.interfaces import Interfaces, Use, afresh
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import eventually
from tests.support.teams import apply
from tests.triggers.support import Trigger, webhook
from tests.triggers.wecom import send_xml


def _reads_of(stage: Stage, team: str, trigger: str) -> Uses:
    return lambda via: [
        via.rest(f"/api/teams/{team}/triggers"),
        via.rest(f"/api/teams/{team}/triggers/{trigger}/firings"),
        via.client(stage.client.triggers.firings, team, trigger),
        via.client(stage.client.triggers.set, team, trigger, enabled=True),
        via.command("triggers", team, trigger),
        via.page(f"/teams/{team}/triggers"),
        via.page(f"/teams/{team}/triggers?trigger={trigger}"),
        via.form(f"/teams/{team}/triggers/{trigger}/switch", enabled="true"),
    ]


def _await_runs(stage: Stage, trigger: Trigger, firings: int) -> Uses:
    ended = """SELECT count(*) FROM firings JOIN runs ON runs.id = run_id
        WHERE trigger_id = %s AND runs.status = 'completed'"""
    eventually(lambda: stage.cluster.sql(ended, trigger.id)[0][0] >= firings)
    return _reads_of(stage, trigger.team, trigger.id)


def triggers(stage: Stage, count: int) -> Uses:
    team = apply(stage.client, "lead", goal="Keep watch")
    for n in range(count // 2):
        stage.client.triggers.add(team, "schedule", {"cron": f"{n % 60} 9 29 2 *"})
        last = webhook(stage.cluster, team)
    path, leap_day = f"/teams/{team}/triggers", "0 9 29 2 *"

    def deleting(via: Interfaces) -> Use:
        """Before one is added, since a team may have no more."""
        spare = next(each for each in stage.client.triggers.all(team) if each.id != last.id)
        return via.form(f"{path}/{spare.id}/delete")

    return lambda via: [
        *_reads_of(stage, team, last.id)(via),
        via.form(f"{path}/{last.id}", path=last.saved["config"]["path"], goal="Look again"),
        afresh(lambda: deleting(via)),
        via.form(path, kind="schedule", cron=leap_day),
    ]


def _deliveries(stage: Stage, count: int, overlap: str) -> Uses:
    stage.script(lead=REPLY)
    trigger = webhook(stage.cluster, overlap=overlap)
    for n in range(count):
        if (answer := trigger.deliver({"issue": n, "title": REPLY}))[0] >= 300:
            raise rig.Failed(f"a delivery was refused: {answer}")
    return _await_runs(stage, trigger, count)


def firings(stage: Stage, count: int) -> Uses:
    return _deliveries(stage, count, "each")


def merged(stage: Stage, count: int) -> Uses:
    return _deliveries(stage, count, "merge")


def wecom(stage: Stage, count: int) -> Uses:
    stage.script(lead=REPLY)
    trigger = Trigger(stage.cluster, "wecom", {"corpId": "corp", "goal": "Answer {{payload.text}}"})
    for n in range(count):
        said = f"<FromUserName>li</FromUserName><Content>{REPLY}</Content><MsgId>{n}</MsgId>"
        if (answer := send_xml(trigger, f"<xml>{said}</xml>"))[0] != 200:
            raise rig.Failed(f"a message was refused: {answer}")
    return _await_runs(stage, trigger, count)


def changed_files(stage: Stage, count: int) -> Uses:
    stage.script(lead=REPLY)
    folder = stage.new_folder()
    trigger = Trigger(stage.cluster, "file", {"folder": str(folder)})
    time.sleep(0.3)  # A file from within the clocks' doubt of the save might count as older.
    for n in range(count):
        (folder / f"{n}.txt").write_text(REPLY)
    return _await_runs(stage, trigger, count)


JOBS = {
    "triggers": Job("triggers of a team", 10, triggers),
    "firings": Job("firings with a run each", 20, firings),
    "merged": Job("firings that are merged", 20, merged),
    "wecom": Job("WeCom messages", 10, wecom),
    "changed_files": Job("changed files", 10, changed_files),
}
