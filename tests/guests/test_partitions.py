"""Two whole installations, in network namespaces, with nginx in front of the host's."""

import socket
import threading
from contextlib import ExitStack
from functools import partial

import pytest

from rota.testing import Cluster, Hold, ModelServer, Say, UseTools, delegate, eventually
from rota.testing.cluster import Api
from tests.deploy.hosts import HUB
from tests.deploy.test_separate_hosts import network
from tests.guests.support import Shared
from tests.support.balancer import Balancer
from tests.support.invariants import assert_sound
from tests.support.teams import by_member, first_then, in_order, said_by

__all__ = ["network"]


class Front(Balancer):
    """The one port of the host's that another computer can reach."""

    def _configuration(self):
        return super()._configuration().replace("listen 127.0.0.1:", "listen 0.0.0.0:")


@pytest.mark.timeout(400)
def test_a_turn_outlives_a_partition_and_restarts_and_is_delivered_once(network, tmp_path):
    on_laptop, gate = partial(network.inside, "east"), threading.Event()
    for name in ("host", "laptop"):
        (tmp_path / name).mkdir()
    with ExitStack() as held:
        model = held.enter_context(ModelServer())
        host = held.enter_context(Cluster(tmp_path / "host", model.env))
        first, second = host.apis[0], Api(host, "second-api", {})
        front = held.enter_context(Front(tmp_path, [first.url, second.url], host.token))
        front.url = f"http://{HUB}:{front.port}"
        with on_laptop():
            own_model = held.enter_context(ModelServer())
            laptop = held.enter_context(Cluster(tmp_path / "laptop", own_model.env))
            for server in (host.postgres, host.redis):
                with socket.socket() as probe:
                    assert probe.connect_ex((HUB, server.port))
            team = Shared(front, laptop, tmp_path / "bo")
            client, transcript = team.host, "/chat-messages?appId=bo"
            own_model.script = lambda call: Say("Hello")
            assert team.guest.members.send(team.id, "bo", "Hi").final_message == "Hello"
            said = team.read(laptop, transcript)

        model.script = by_member(lead=first_then(delegate("bo")))
        reports = UseTools(("report", {"summary": "Reported meanwhile", "done": True}))
        own_model.script = in_order(Hold(Say("Said meanwhile"), gate), Hold(reports, gate))
        runs = [client.start(team.id, "Go") for _ in range(2)]
        own_model.wait_for(lambda calls: len(calls) == 3)
        network.cut("east")
        gate.set()
        host.apis.append(second)
        second.launch()

        with on_laptop():
            at_rest = "SELECT FROM turns WHERE state IN ('queued', 'running')"
            eventually(lambda: not laptop.sql(at_rest))
            stale = {"success": True, "data": said, "stale": True}
            assert team.ask(laptop, "GET", transcript) == (200, stale)
            status, reply = team.ask(laptop, "GET", "/epochs")
            assert (status, reply["error"]) == (502, "History is temporarily unavailable.")
            assert team.guest.members.send(team.id, "bo", "Hi").reason == "UNDELIVERED"
            (worker,) = laptop.workers
            eventually(lambda: "no link to a team's host" in worker.log.read_text())
            worker.kill()
            worker.launch()

        team.await_status("offline")
        later = client.board.add(team.id, "Meanwhile", owner="bo")

        def waiting():
            turns = (turn for each in client.runs(team.id) for turn in client.turns(each.id))
            return [turn for turn in turns if "computer is away" in (turn.waiting_for or "")]

        eventually(lambda: len(waiting()) == 3)
        assert client.members.send(team.id, "bo", "Hi").reason == "UNDELIVERED"
        assert team.ask(front, "GET", transcript)[1]["stale"]

        host.await_ready(second)
        first.kill()
        own_model.script = lambda call: Say("Done later")
        network.heal("east")
        assert [client.wait(run.id).status for run in runs] == ["completed"] * 2
        eventually(lambda: client.board.get(later.id).status == "completed")
        results = " ".join(call.last for call in said_by(model, "lead"))
        assert (results.count("Said meanwhile"), results.count("Reported meanwhile")) == (1, 1)
        assert len(own_model.calls) == 4

        eventually(lambda: not host.sql("SELECT FROM runs WHERE ended_at IS NULL"))
        assert_sound(host)
        with on_laptop():
            eventually(lambda: not laptop.sql("SELECT FROM assignments"))
            assert_sound(laptop)
