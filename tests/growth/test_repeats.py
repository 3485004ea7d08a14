"""Work that must not be done again for each member, task or template."""

import pytest

from rota.testing import UseTools, delegate
from rota_services.actors import OPERATOR
from rota_services.agents import queries
from rota_services.db.schema.journal import Replay, Session
from rota_services.db.schema.work import Run
from rota_services.forks.tape import Tape
from rota_services.teams import membership, templates
from tests.agents.support import team_file
from tests.files.support import report, write
from tests.support.teams import apply, by_member, first_then


def test_seating_one_more_takes_no_statement_for_each_member(client, work_of):
    newcomer = client.install_app("newcomer")
    teams = [apply(client, *(f"m{n}" for n in range(size))) for size in (2, 2, 20)]
    joining = membership.Joining()
    _, small, large = (
        work_of(membership.join_team, OPERATOR, team, newcomer, joining) for team in teams
    )
    assert large.statements == small.statements


def test_only_the_seats_in_overlapping_folders_are_looked_at(client, work_of, tmp_path):
    for n in range(30):
        (folder := tmp_path / f"work-{n}").mkdir()
        client.agents.join(client.agents.add(str(folder)).id, f"team-{n}", new_team=True)

    def look(tx):
        found = queries.neighbours(tx, queries.get_agent(tx, OPERATOR, "work-1"), None)
        assert [each.team_name for each in found] == ["team-1"]

    assert work_of(look).rows < 2 * 30  # Each agent once, and not its seat and team as well.


@pytest.mark.parametrize(
    ("written", "overlaps"),
    [("", True), ("/a/", True), ("//a/./b", True), ("/a/b/c", True), ("/a/bc", False)],
)
def test_a_folder_overlaps_however_it_is_written(client, work_of, tmp_path, written, overlaps):
    (own := tmp_path / "a" / "b").mkdir(parents=True)
    agent = client.agents.add(str(own)).id
    apply(client, {"name": "lead", "folder": f"{tmp_path.resolve()}{written}"})

    def look(tx):
        assert (
            bool(queries.neighbours(tx, queries.get_agent(tx, OPERATOR, agent), None)) == overlaps
        )

    work_of(look)


def test_a_listed_template_is_parsed_again_only_once_it_has_changed(client, work_of):
    listed = []

    def read(tx):
        listed.append(templates.list_templates(tx, OPERATOR)["own"])

    for members in (["ann"], ["ann"], ["bob"]):
        client.save_template(team_file("own", *members))
        work_of(read)
    assert listed[1] is listed[0] and listed[2].lead.name == "bob"


def test_the_sessions_of_a_fork_do_not_each_read_all_that_the_old_run_made(client, model, work_of):
    def rows_to_reuse(tasks):
        deliveries = [UseTools(write(f"{n}.md"), report(f"{n}.md")) for n in range(tasks)]
        lead = first_then(delegate(*["ann"] * tasks))
        model.script = by_member(lead=lead, ann=lambda call: deliveries.pop())
        team = apply(client, "lead", {"name": "ann", "tools": ["files"]})
        old = client.wait(client.start(team, "Go").id).completed()
        fork = client.wait(client.fork(old.id, len(client.steps(old.id)), result="Done").id)

        def reuse(tx):
            run = tx.get(Run, fork.id)
            for session in tx.find(Session, thread_id=run.thread_id):
                if session.task_id:
                    tape = Tape(tx, run, session, Replay(session.replay.source_id))
                    assert len(tape.delivered()) == 1
                    assert tape.write_again(tape.steps[1], session.id)

        return work_of(reuse).rows

    assert rows_to_reuse(30) < 12 * rows_to_reuse(3)
