import json
import os
import re
from pathlib import Path

import pytest

from tests.triggers.support import Trigger
from tests.triggers.wecom import request, sealed, send_xml

CONTRACT = Path(__file__).parents[3] / "shared" / "contracts" / "teams-rest.md"


@pytest.mark.skipif(
    not CONTRACT.exists() and not os.environ.get("CI"), reason=f"{CONTRACT} is absent"
)
def test_the_url_check_passes_wecoms_own_sample(stack):
    (line,) = re.findall(r"public sample:.*", CONTRACT.read_text())
    token, key, corp, timestamp, nonce, signature, echo, answer = re.findall(r"`(.*?)`", line)
    trigger = Trigger(stack, "wecom", {"token": token, "encodingAESKey": key, "corpId": corp})
    query = {"timestamp": timestamp, "nonce": nonce, "msg_signature": signature, "echostr": echo}

    assert request(trigger, "GET", query) == (200, answer.encode())
    assert request(trigger, "GET", query | {"nonce": "1"})[0] == 401


def test_an_apps_message_starts_one_run_however_often_it_is_sent(stack, model):
    trigger = Trigger(stack, "wecom", {"corpId": "corp", "goal": "Answer {{payload.text}}"})
    query, text = sealed(trigger, "echo", "corp")
    assert request(trigger, "GET", query | {"echostr": text}) == (200, b"echo")
    message = "<xml><FromUserName>li</FromUserName><Content>你好</Content><MsgId>7</MsgId></xml>"
    assert [send_xml(trigger, message) for _ in range(2)] == [(200, b"")] * 2
    assert send_xml(trigger, message, "another")[0] == 401

    with_entity = '<!DOCTYPE x [<!ENTITY a "b">]><xml><Encrypt>&a;</Encrypt></xml>'
    assert request(trigger, "POST", query, with_entity.encode())[0] == 400
    assert send_xml(trigger, with_entity)[0] == 400
    trigger.await_outcomes("started")
    assert trigger.runs()[0].goal.startswith('Answer "你好"')


def test_a_bots_messages_are_taken_from_the_named_chat_only(stack):
    trigger = Trigger(stack, "wecom", {"chatId": "ops"})
    for chat in ("sales", "ops"):
        message = {
            "msgid": chat,
            "chatid": chat,
            "from": {"userid": "li"},
            "text": {"content": "a"},
        }
        query, text = sealed(trigger, json.dumps(message))
        assert request(trigger, "POST", query, {"encrypt": text}) == (200, b"")
    trigger.await_outcomes("filtered", "started")
