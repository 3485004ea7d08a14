import asyncio
import threading

from tornado import httpserver, netutil, web, websocket

from rota.testing import Hold, Say, eventually
from rota.testing.cluster import Api
from rota.testing.ports import free_port
from rota_services.ceilings import LARGEST_BODY
from tests.support.balancer import Balancer
from tests.support.http import call, opened, server_sent_events
from tests.support.teams import apply


def test_a_live_stream_resumes_on_the_other_api(stack, client, model, tmp_path):
    begin, finish = threading.Event(), threading.Event()
    reply = Hold(Say("one two three four ", chunks=4), finish, after_chunks=2)
    model.script = lambda call: Hold(reply, begin)
    leaving, staying = Api(stack, "leaving-api", {}), stack.apis[0]
    run = client.start(apply(client, "lead"), "Go")
    path = f"/api/runs/{run.id}/events"

    leaving.start()
    try:
        with Balancer(tmp_path, [leaving.url, staying.url], stack.token) as front:
            before = []
            with opened(front.url, front.token, "GET", path) as response:
                for event in server_sent_events(response):
                    begin.set()
                    if "id" in event:
                        before.append(event)
                    else:  # Words have come through while the model is still writing.
                        leaving.ask_to_stop()
            leaving.await_stop()

            resume = {"Last-Event-ID": before[-1]["id"]}
            with opened(front.url, front.token, "GET", path, headers=resume) as response:
                finish.set()
                after = [event for event in server_sent_events(response) if "id" in event]
            eventually(lambda: len(front.requests()) == 2)
            served_by = [entry["upstream"].rpartition(":")[2] for entry in front.requests()]
    finally:
        leaving.kill()

    assert served_by == [str(leaving.port), str(staying.port)]
    ids = [int(event["id"]) for event in before + after]
    assert ids == list(range(1, len(ids) + 1))
    assert after[-1]["data"]["result"] == "one two three four"


def test_it_carries_the_largest_body_and_refuses_more_as_the_api_would(stack, tmp_path):
    body = b'{"source": "name: big\\nmembers: [{name: lead}]", "dryRun": true}'.ljust(LARGEST_BODY)
    too_long = {"Content-Length": str(LARGEST_BODY + 1)}

    with Balancer(tmp_path, [stack.url], stack.token) as front:
        status, reply = call(front, "POST", "/api/teams/apply", body)
        refusal = call(front, "POST", "/api/teams/apply", b"", too_long)
        of_rpc = call(front, "POST", "/rpc", b"", too_long)

    assert (status, reply["data"]["name"]) == (200, "big")
    assert refusal == call(stack, "POST", "/api/teams/apply", b"", too_long)
    assert refusal[0] == 413
    assert of_rpc == call(stack, "POST", "/rpc", b"", too_long)


def test_with_no_api_up_it_says_so_in_json_and_logs_no_query(tmp_path):
    with Balancer(tmp_path, [f"http://127.0.0.1:{free_port()}"]) as front:
        status, reply = call(front, "POST", "/api/runs?key=secret", {})
        (entry,) = eventually(front.requests)
        _, answer = call(front, "POST", "/rpc", {})

    assert (status, reply["code"]) == (503, "UNAVAILABLE")
    assert answer["error"]["data"] == {"code": "UNAVAILABLE"}
    assert entry["status"] == "503" and "secret" not in str(entry)


def test_it_carries_websockets(tmp_path):
    class Echo(websocket.WebSocketHandler):
        def on_message(self, message):
            self.write_message(f"{message}, from {self.request.host}")

    async def converse():
        (listener,) = netutil.bind_sockets(0, "127.0.0.1")
        server = httpserver.HTTPServer(web.Application([("/ws", Echo)]))
        server.add_socket(listener)
        with Balancer(tmp_path, [f"http://127.0.0.1:{listener.getsockname()[1]}"]) as front:
            connection = await websocket.websocket_connect(f"ws://127.0.0.1:{front.port}/ws")
            await connection.write_message("hello")
            assert await connection.read_message() == f"hello, from 127.0.0.1:{front.port}"
            connection.close()
        server.stop()

    asyncio.run(converse())
