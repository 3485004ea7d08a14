"""What needs no browser: signing in, forged and stale requests, the CSV, and long histories."""

import csv
import json
import re
from html import unescape

from rota.cli import main
from rota.testing import Say, UseTools
from rota.testing.cluster import eventually
from rota_services.models.calls import Usage
from tests.console.support import Plain
from tests.files.support import report, write
from tests.support.counting import query_counter
from tests.support.teams import apply, by_member


def test_a_link_signs_in_once_and_leads_nowhere_else(stack, monkeypatch, capsys):
    for name, value in stack.env.items():
        monkeypatch.setenv(name, value)
    assert main(["console"]) == 0
    path = capsys.readouterr().out.strip().removeprefix(stack.url)
    browser, later = Plain(stack.url), Plain(stack.url)
    assert browser.get("/spend?days=7").url.endswith("/sign-in?next=/spend?days%3D7")
    assert not browser.get(path, headers={"Sec-Fetch-Site": "cross-site"}).cookies

    https = {"X-Forwarded-Proto": "https"}
    reply = browser.get(f"{path}&next=//elsewhere.test", headers=https, allow_redirects=False)
    assert reply.headers["Location"] == "/"
    assert {"HttpOnly", "Secure", "SameSite=Lax"} <= set(reply.headers["Set-Cookie"].split("; "))
    assert "That link has been used" in later.get(path).text
    for wanted, given in (("/inbox", "/inbox"), ("/\\x.test", "/"), ("https://x.test", "/")):
        assert later.submit("/sign-in", token=stack.token, next=wanted).json()["to"] == given

    assert later.get("/api/teams").status_code == 401  # The cookie is the console's alone.
    policy = later.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    missing = later.get("/runs/none")
    assert (missing.status_code, "There is no run none" in missing.text) == (404, True)


def test_a_form_needs_its_own_sign_ins_proof_and_a_move_the_state_it_saw(stack, client):
    team = apply(client, "lead")
    task = client.board.add(team, "Count the tins")
    browser, another = Plain.signed_in(stack), Plain.signed_in(stack)
    seen = re.search(r'data-seen="(.+?)"', browser.get(f"/teams/{team}/board").text)[1]
    move, fields = f"/tasks/{task.id}/move", {"move": "skip", "seen": seen}
    for proof in ({}, {"Rota-CSRF": another.csrf()}):
        assert browser.post(move, data=fields, headers=proof).status_code == 403
    assert "cannot be done" in browser.submit(move, move="approve", seen=seen).json()["error"]

    client.board.pause(task.id)
    assert "is now paused" in browser.submit(move, **fields).json()["error"]
    assert client.board.get(task.id).status == "paused"
    assert browser.submit(f"/teams/{team}/tasks", subject="Sweep").ok
    assert client.access.audit()[0].action == "POST /teams/<team_id>/tasks"


def test_a_new_member_joins_by_the_rules_of_any_other(stack, client):
    team = apply(client, {"name": "lead", "delegates_to": []}, stages=["plan", "ship"])
    browser, path = Plain.signed_in(stack), f"/teams/{team}/members"
    assert "reserved" in browser.submit(path, name="Trunk").json()["error"]
    assert browser.submit(path, name="Ann").ok
    lead, ann = client.request("GET", f"/api/teams/{team}/detail")["members"]
    edges = client.request("GET", f"/api/teams/{team}/detail")["edges"]
    assert [(it["fromAppId"], it["toAppId"]) for it in edges] == [(lead["appId"], ann["appId"])]


def test_a_run_takes_no_more_files_here_than_elsewhere(stack, client):
    browser, files = Plain.signed_in(stack), [("files", (f"{n}.txt", b"x")) for n in range(101)]
    form, proof = {"team": apply(client, "lead"), "goal": "Go"}, {"Rota-CSRF": browser.csrf()}
    refused = browser.post("/runs", data=form, files=files, headers=proof)
    assert "100 files at most" in refused.text and not client.runs()


def test_the_csv_has_every_figure_and_no_formula(stack, client, model):
    model.script = lambda call: Say("Done.", Usage(1000, 500))
    members = [{"name": "lead", "model": "openai:priced"}]
    prices = {"openai:priced": {"input": 2, "output": 4}}
    priced = client.apply(json.dumps({"name": "priced", "members": members, "prices": prices})).id
    browser, unpriced = Plain.signed_in(stack), apply(client, "lead")
    browser.submit(f"/teams/{priced}/settings", name="=1+1;@SUM(A1)").raise_for_status()
    for team in (priced, unpriced):
        client.wait(client.start(team, "Work").id)

    sheet = browser.get("/spend.csv").text
    assert sheet.startswith('\ufeff"day",')
    rows = csv.DictReader(sheet[1:].splitlines())
    assert {(r["team"], r["member"], r["model"], r["usd"].rstrip("0")) for r in rows} == {
        ("'=1+1;'@SUM(A1)", "lead", "openai:priced", "0.004"),
        (client.get_team(unpriced).name, "lead", "openai:test", ""),
    }
    page = browser.get("/spend?by=model").text
    assert "$0.0040" in page and "1.5k tokens with no price" in page


def test_a_long_board_and_chat_are_read_a_window_at_a_time(stack, client, model):
    team, browser = apply(client, "lead"), Plain.signed_in(stack)
    for number in range(30):
        client.board.add(team, f"task-{number}", priority="high" if number == 29 else "normal")
    stack.sql(
        """INSERT INTO messages (thread_id, serial, id, space_id, kind, author, author_name,
            posted_by, text, created_at)
        SELECT id, 100 + n, gen_random_uuid(), space_id, 'chat', 'user', 'user', 'operator',
            'said-' || n, now() FROM threads, generate_series(0, 89) AS n WHERE team_id = %s""",
        team,
    )

    def windows(path, word, onward):
        while path:
            page = browser.get(unescape(path)).text
            yield [int(number) for number in re.findall(rf">{word}-(\d+)<", page)]
            path = next(iter(re.findall(rf'href="([^"]+)">{onward}<', page)), None)

    cards = list(windows(f"/teams/{team}/board", "task", r"\d+ more"))
    assert cards == [[29, *range(24)], [*range(24, 29)]]
    said = list(windows(f"/teams/{team}", "said", "Earlier messages"))
    assert said == [[*range(50, 90)], [*range(10, 50)], [*range(10)]]


def test_the_inbox_shows_each_decisions_own_files_in_a_fixed_number_of_queries(
    stack, client, model
):
    def delivering(name):
        return UseTools(write(f"{name}.md"), report(f"{name}.md"))

    model.script = by_member(lead=Say("Done"), ann=delivering("ann"), bob=delivering("bob"))
    members = ({"name": name, "tools": ["files"]} for name in ("ann", "bob"))
    plan = [
        {"key": name, "owner": name, "brief": "Go", "review": "user"} for name in ("ann", "bob")
    ]
    team, browser = apply(client, "lead", *members, tasks=plan), Plain.signed_in(stack)
    cookie = {"Cookie": browser.get("/inbox").request.headers["Cookie"]}

    def reviews():
        run = client.start(team, "Write")
        return eventually(lambda: len(found := client.decisions(run.id)) == 2 and found)

    with query_counter(stack) as count:
        first = reviews()
        few = min(count("/inbox", cookie), count("/inbox", cookie))  # The first fills caches.
        for review in first:
            client.answer(review.id, "approve")
        client.wait(first[0].run_id)
        reviews()
        assert count("/inbox", cookie) == few

    cards = browser.get("/inbox").text.split("<article")[1:]
    shown = [sorted(re.findall(r"(\w+)\.md</a>", card)) for card in cards]
    assert sorted(shown) == [["ann"], ["ann", "bob"], ["bob"]]
