"""What a driven change's gate and result say of work that is not in its branch."""

from rota.testing import Say, UseTools
from tests.folders.support import git, repository
from tests.items.support import Staged, step
from tests.support.teams import by_member, in_order, said_by


def ship(stack, model, folder, *work):
    """Gives what its two gates showed, and its result."""
    lead = in_order(
        step("gate", stage="discuss", text="A plan."),
        step("move", stage="execute"),
        step("dispatch", member="ann"),
        step("move", stage="verify"),
        step("gate", stage="ship", text="Ready."),
        step("done"),
        Say("Shipped."),
    )
    model.script = by_member(lead=lead, ann=in_order(*work, Say("done: it is there")))
    team = Staged(stack, "lead", {"name": "ann", "tools": ["files"], "max_tokens": 100}, drive=None)
    run, shown = team.client.start(team.id, "Fix it", folder=str(folder)), []
    for _ in range(2):
        team.client.wait(run.id)
        (gate,) = team.client.decisions(status="open")
        shown.append(gate.detail)
        team.client.answer(gate.id, "approve")
    ended = team.client.wait(run.id)
    assert ended.status == "completed"
    return *shown, ended.result


def test_the_lead_the_gate_and_the_result_name_an_ignored_file(stack, model, tmp_path):
    (repository(tmp_path) / ".gitignore").write_text("*.csv\n")
    git(tmp_path, "add", ".gitignore")
    git(tmp_path, "commit", "-qm", "Ignore")
    write = UseTools(("files", {"action": "write", "path": "prices.csv", "content": "7"}))
    _, gate, result = ship(stack, model, tmp_path, write)

    for text in (said_by(model, "lead")[3].context, gate, result):
        assert "git ignores them: ann's prices.csv." in text


def test_the_ship_gate_and_the_result_say_that_there_is_no_change(stack, model, tmp_path):
    plan, gate, result = ship(stack, model, repository(tmp_path))

    assert "no change" not in plan
    assert gate.startswith("There is no change: nothing was merged.")
    assert result == "Shipped.\n\nThere is no change: nothing was merged."
