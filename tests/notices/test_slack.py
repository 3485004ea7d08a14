"""A team file's `notify`, and the messages that Slack gets."""

import json
import re

import pytest

from rota import Client, RotaError
from rota.testing import Fail, Say, UseTools, delegate
from rota_services.settings import settings
from rota_workers.notices.mrkdwn import sections
from tests.items.support import Staged, step
from tests.notices.support import logged, settled, tried
from tests.support.teams import apply, by_member, first_then, in_order

RESULT = """# Sales & **costs**
**Up** <!channel> <@U1> @here, see [the *real* page](https://a.example/?x=1&y=2).

1. One
   - `a<b`
2. Two

| Q | USD |
|---|-----|
| 3 | 10  |
"""


def source(*notify):
    members = [{"name": "lead", "tools": ["files"]}]
    return json.dumps({"name": "desk <1>", "members": members, "notify": notify})


def texts(post):
    """Held to Slack's limits."""
    message = post.json
    found = [
        each for block in message["blocks"] for each in block.get("elements") or [block["text"]]
    ]
    assert len(message["blocks"]) <= 50 and not message["unfurl_links"]
    assert all(each["verbatim"] and 0 < len(each["text"]) <= 3000 for each in found)
    return [each["text"] for each in found]


def test_slack_is_sent_the_decision_and_the_result_as_text(client, model, receiver):
    team = client.apply(source({"events": ["run.completed", "decision.waiting"]})).id
    (webhook,) = client.webhooks.all(team)
    assert not webhook.enabled and "no address yet" in webhook.error
    client.webhooks.set(webhook.id, url=f"{receiver.url}/T/B/x")
    document = {"title": "Q3 > Q2", "content": "Up."}
    ask = UseTools(("ask_user", {"question": "Ship it, <!everyone>?"}))
    model.script = first_then(
        ask, UseTools(("report", {"summary": RESULT, "documents": [document]}))
    )
    run = client.wait(client.start(team, "Sum up\nQ3").id)
    (decision,) = client.decisions(run.id)
    client.answer(decision.id, text="Yes")

    asked, ended, *_ = receiver.wait("/T/B/x", 2)
    assert texts(asked) == [
        "*desk &lt;1&gt; is waiting for a decision*",
        "Ship it, &lt;!everyone&gt;?",
        f"<https://rota.example/inbox/{decision.id}|Answer it>",
    ]
    headline, result, artifact, footer = texts(ended)
    assert headline == "*desk &lt;1&gt; finished: Sum up Q3*" == f"*{ended.json['text']}*"
    assert result.splitlines()[:11] == [
        "*Sales &amp; costs*",
        "*Up* &lt;!channel&gt; &lt;@U1&gt; @\N{WORD JOINER}here, "
        "see the _real_ page (https://a.example/?x=1&amp;y=2).",
        "",
        *("1. One", "    • `a&lt;b`", "2. Two", ""),
        *("```", "| Q | USD |", "|---|-----|", "| 3 | 10  |"),
    ]
    page = f"https://rota.example/runs/{run.id}"
    assert artifact.endswith(f"<{page}?artifact={client.artifacts(run.id)[0].id}|Q3 &gt; Q2>")
    assert footer.startswith(f"<{page}|Open the run>")

    client.apply(source({"events": ["run.completed"]}))  # It keeps its address.
    receiver.answer("/T/B/x", 404, b"channel_not_found")
    model.script = lambda call: Say("Long & longer. " * 1000)
    client.wait(client.start(team, "Go on").id)
    refused = settled(client, webhook)
    assert refused.status == "failed" and refused.data["resultIsCut"]
    assert [each.error for each in refused.tries] == ["It answered HTTP 404 (channel_not_found)."]
    assert "|Read the rest>" in texts(receiver.posts[-1])[-1]


def test_a_run_that_completes_tells_of_the_tasks_that_stayed_failed(client, model, receiver):
    team = apply(client, "lead", "scout", "clerk")
    program = client.webhooks.add(f"{receiver.url}/program")
    client.webhooks.add(f"{receiver.url}/slack", format="slack")

    def told(*rounds, scout):
        clerk = in_order(Fail(400, "no ledger"))
        lead = in_order(*rounds, Say("Nothing changed"))
        model.script = by_member(lead=lead, scout=in_order(*scout), clerk=clerk)
        count = len(client.webhooks.notices(program.id)) + 1
        assert client.wait(client.start(team, "Look").id).status == "completed"
        data = receiver.wait("/program", count)[-1].json["data"]
        return data, texts(receiver.wait("/slack", count)[-1])

    prices, laws = delegate("scout", brief="Prices"), delegate("scout", brief="Laws")
    fails_once = (Fail(400, "no <index>"), Say("Found"))
    data, (headline, cause, result, _) = told(prices, delegate("clerk"), laws, scout=fails_once)
    assert headline.endswith(" finished, but 2 tasks failed: Look*") and result == "Nothing changed"
    assert "Prices" in cause and "no &lt;index&gt;" in cause
    assert data["failedTaskCount"] == 2 and "no <index>" in data["firstFailedTask"]["error"]

    def sent_back(call):
        (number,) = re.findall(r"has task #(\d+)", json.dumps(call.messages))
        return UseTools(("delegate", {"task": number, "message": "Try again"}))

    for again in (prices, sent_back):
        data, (headline, *_) = told(prices, again, scout=fails_once)
        assert (data["failedTaskCount"], data["firstFailedTask"]) == (0, None)
        assert headline.endswith(" finished: Look*")


@pytest.mark.parametrize("unit", ["&", "😀", "word ", "@here", "<x>\n"])
@pytest.mark.parametrize("form", ["{}", "```\n{}\n```"])
def test_a_long_text_is_split_with_nothing_lost_or_left_open(unit, form):
    parts = sections(form.format(unit * 4000))
    for part in parts:
        assert len(part.encode("utf-16-le")) <= 6000 and part.count("```") % 2 == 0
        assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)|@here", part)
    plain = re.sub(r"[`\s\N{WORD JOINER}]", "", "".join(parts))
    assert (
        plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") == unit.strip() * 4000
    )


def test_only_the_operator_names_a_variable_and_no_address_is_stored(stack, client):
    admin = Client(stack.url, client.access.make_token("ann", "admin").token)
    for notify, why in (
        ([{"url": "https://hooks.example/T/B/x"}], ":1: a Slack address is a secret"),
        ([{"url": "https://hooks.example/${HOME}"}], "is a secret"),
        ([{"url": "${ROTA_TOKEN}"}], "Rota's own"),
        ([{"events": ["run.faild"]}], "did you mean 'run.failed'"),
        ([{}, {}], "a `name` of its own"),
        ([{"url": "${UNSET_URL}"}], "may not operate"),
    ):
        with pytest.raises(RotaError, match=why):
            admin.apply(source(*notify))
    client.apply(source({"url": "${UNSET_URL}"}), dry_run=True)
    assert client.webhooks.all() == []

    team = client.apply(source({"url": "${UNSET_URL}"})).id
    assert admin.apply(source({"url": "${UNSET_URL}"}, {"name": "b"})).changes == ["+ notify.b"]
    webhook, _ = admin.webhooks.all()
    assert webhook.address == "${UNSET_URL}"
    with pytest.raises(RotaError, match="comes from the team file"):
        admin.webhooks.set(webhook.id, url="https://hooks.example/mine")
    client.wait(client.start(team, "Go").id)
    assert logged(client, webhook) == ["run.completed"]
    assert "UNSET_URL is not set for the workers" in tried(client, webhook).tries[0].error
    admin.apply(source())
    assert admin.webhooks.all() == []


def test_apply_warns_of_a_variable_that_the_server_lacks(rota):
    entries = ({"url": "${UNSET_URL}"}, {"name": "b", "url": "${OPENAI_BASE_URL}"}, {"name": "c"})
    (rota.folder / "team.yaml").write_text(source(*entries))
    done = rota("apply", "team.yaml")
    (warning,) = done.stderr.splitlines()
    assert done.returncode == 0 and warning.startswith("UNSET_URL is not set for this server.")


def test_a_worker_without_the_variable_leaves_notices_to_one_that_has_it(stack, client, receiver):
    team = client.apply(source({"url": "${DESK_URL}"})).id
    (webhook,) = client.webhooks.all(team)
    able = stack.add_worker(DESK_URL=f"{receiver.url}/desk")
    try:
        for _ in range(6):  # The two others would each be first to some of them.
            client.webhooks.test(webhook.id)
            assert [each.error for each in tried(client, webhook).tries] == [None]
    finally:
        able.stop()
        stack.workers.remove(able)

    client.webhooks.test(webhook.id)
    error = tried(client, webhook).tries[0].error
    assert f"DESK_URL is not set for the workers on {settings().machine}." in error


def test_a_seat_that_was_dispatched_again_is_no_failure(stack, client, model, receiver):
    team = Staged(stack, drive=None, stages=["build"], gates=[])
    client.webhooks.add(f"{receiver.url}/program", events=["run.completed"])
    tries = (step("dispatch", member="ann", text=words) for words in ("Build", "Once more"))
    model.script = by_member(
        lead=in_order(*tries, step("done"), Say("Built")), ann=in_order(Fail(400, "no"), Say("Ok"))
    )
    client.start(team.id, "Build the site")

    assert receiver.wait("/program", 1)[0].json["data"]["failedTaskCount"] == 0
    assert [status for (status,) in stack.sql("SELECT status FROM tasks")].count("failed") == 1
