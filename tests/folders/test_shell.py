import os
import signal
import socket
from pathlib import Path

import pytest

from rota.testing import eventually
from rota_services.host.places import cache
from tests.folders.support import (
    BARE,
    HERE,
    MARKER,
    Stubborn,
    lone,
    member,
    names_in,
    repository,
    sh,
)
from tests.support.teams import apply
from tests.tools.support import results, script, use


def test_a_command_works_in_its_folder_and_its_failure_is_told(client, model, folder):
    made, failed, quiet, *refused = use(
        client,
        model,
        lone(client, folder),
        sh("echo out; echo err >&2; pwd | tee made.txt; printf 'a\\0b\\377'"),
        sh("echo oops; exit 3"),
        sh("cat"),
        [sh(" "), sh("true", timeout=10**6), ("shell", {})],
    )

    assert made.startswith(f"out\nerr\n{folder}\na")
    assert (folder / "made.txt").read_text() == f"{folder}\n"
    assert (failed, quiet) == ("oops\n[Exit code 3]", "[No output]")
    assert [text.split()[0] for text in refused] == ["Give", "Wrong", "Wrong"]
    assert f"You work in the folder {folder}." in model.calls[0].system


def test_it_sees_no_other_file_process_or_variable(stack, client, model, folder):
    (folder.parent / "beside.txt").write_text(MARKER)
    (folder / "link").symlink_to(folder.parent / "beside.txt")

    files, processes, variables, powers = use(
        client,
        model,
        lone(client, folder),
        [
            sh(f"cat ../beside.txt link; ls {stack.folder} /etc/shadow; echo x > ../beside.txt"),
            sh("echo /proc/[0-9]*"),
            sh("env; cat /proc/1/environ"),
            sh("grep CapEff /proc/self/status; find /usr /proc/sys/kernel -maxdepth 1 -writable"),
        ],
    )

    assert files.count("No such file") == 4
    assert (folder.parent / "beside.txt").read_text() == MARKER
    assert processes.split() == ["/proc/1", "/proc/2"]
    assert "PATH=" in variables
    logs = "".join(worker.log.read_text() for worker in stack.workers)
    for secret in (MARKER, stack.token, stack.postgres.url, stack.redis.url, model.key):
        assert secret not in variables + logs
    assert powers.split() == ["CapEff:", "0" * 16]


def test_the_systems_settings_are_the_hosts_and_read_only(stack, client, model, request):
    beside = "/etc/profile"
    worker = stack.add_worker(ROTA_MACHINE="more", ROTA_SANDBOX_PATHS=beside)
    request.addfinalizer(lambda: (worker.stop(), stack.workers.remove(worker)))
    hosts, calls = Path("/etc/hosts").read_text(), [sh("cat /etc/hosts"), sh("echo >> /etc/hosts")]

    for machine in (HERE, "more"):
        team = lone(client, machine=machine)
        shown, written, other = use(client, model, team, *calls, sh(f"cat {beside}"))
        assert shown == hosts and "Exit code 1" in written
        assert (other == Path(beside).read_text()) == (machine == "more")
        model.reset()


def test_a_copy_of_the_systems_settings_is_renewed(client, model):
    team = lone(client, machine=HERE)
    use(client, model, team, sh("true"))
    (cache() / "hosts" / socket.gethostname() / "etc/group").write_text("outdated")

    assert use(client, model, team, sh("cat /etc/group")) == [Path("/etc/group").read_text()]


def test_a_command_is_the_first_to_go_when_memory_runs_out(client, model, folder):
    said = use(client, model, lone(client, folder), sh("cat /proc/self/oom_score_adj"))

    assert said == ["1000\n"]


def test_rotas_data_stays_hidden_inside_the_folder(client, model, estate):
    outputs = use(
        client,
        model,
        lone(client, estate),
        sh("cat data/rota/token settings.toml; echo x > settings.toml; touch data/rota/new"),
        sh("mv data moved; touch data/mine"),
        sh(f"grep -r '{MARKER[:-1]}[t]' . 2>/dev/null"),
    )

    assert MARKER not in "".join(outputs)
    assert names_in(estate / "data") == ["mine", "rota"]
    assert names_in(estate / "data/rota") == ["token"]
    assert MARKER in (estate / "settings.toml").read_text()


def test_what_is_later_run_outside_the_sandbox_is_read_only(client, model, folder):
    repository(folder)
    (folder / "own").mkdir()
    servers = {"own": {"python": str(folder / "own/tools.py"), "functions": ["f"]}}
    team = apply(client, member(folder=folder), tool_servers=servers)

    changes = "touch .git/hooks/pre-commit; echo >> .git/config; echo > own/json.py; mv .git old"
    refused, committed = use(
        client, model, team, sh(changes), sh("git commit -qam x --allow-empty; git log -1")
    )

    assert (refused.count("Read-only"), refused.count("busy")) == (3, 1)
    assert "Author: lead " in committed


@pytest.mark.parametrize("network", [False, True])
def test_there_is_no_network_unless_the_member_has_it(client, model, folder, network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        (output,) = use(client, model, lone(client, folder, network=network), sh(command))

        listener.setblocking(False)
        if network:
            with listener.accept()[0] as connection:
                assert connection.recv(10) == b"hello\n"
        else:
            assert "Exit code 1" in output
            with pytest.raises(BlockingIOError):
                listener.accept()


def test_time_and_output_are_bounded_and_nothing_is_left_running(client, model, folder):
    left = Stubborn()
    late, flood, ended = use(
        client,
        model,
        lone(client, folder),
        [
            sh("echo begun; sleep 300", timeout=1),
            sh("echo first; head -c 5000000 /dev/zero | tr '\\0' x; echo last"),
            sh(f"({left.command}) & sleep 0.2; echo over"),
        ],
    )

    assert late.startswith("begun\n") and late.endswith("[Stopped after 1 s]")
    assert flood.startswith("first") and "xlast" in flood and len(flood) < 60_000
    assert ended == "over\n" and not left.alive()


def test_cancel_ends_every_process_and_the_next_run_gets_the_folder(client, model, folder):
    team, stubborn = lone(client, folder), Stubborn()
    script(model, sh(stubborn.command))
    first = client.start(team, "Go")
    stubborn.await_running()
    second = client.start(team, "Next")
    eventually(lambda: client.turns(second.id)[0].waiting_for)

    client.cancel(first.id)

    assert client.wait(second.id).status == "completed"
    assert not stubborn.alive()


def test_with_no_folder_it_works_on_the_threads_files(client, model):
    script(
        model,
        sh("tr a-z A-Z < in.txt > out.txt; rm in.txt; ln -s /etc/passwd link; pwd"),
        sh("ls; cat out.txt"),
    )
    run = client.start(lone(client), "Go", files={"in.txt": "hello"})

    assert client.wait(run.id).status == "completed"
    scratch, later = results(model)
    assert later == "out.txt\nHELLO"
    assert not os.path.lexists(scratch.strip())


@pytest.mark.parametrize("keys", [{"approve": ["shell"]}, {"machine": BARE}])
def test_each_command_waits_if_the_file_says_so_or_there_is_no_sandbox(client, model, folder, keys):
    script(model, [sh("touch denied"), sh("touch allowed; env")])
    run = client.start(lone(client, folder, **keys), "Go")

    for command, choice in (("denied", "deny"), ("allowed", "allow")):
        (decision,) = eventually(lambda: client.decisions(run.id))
        assert command in decision.detail and not names_in(folder)
        assert ("all the rights of the worker's user" in decision.question) == ("machine" in keys)
        client.answer(decision.id, choice)

    assert client.wait(run.id).status == "completed"
    assert names_in(folder) == ["allowed"]
    assert "PATH=" in results(model)[1] and MARKER not in results(model)[1]


def test_an_approval_given_with_no_warning_does_not_hold_where_there_is_no_sandbox(
    stack, client, model, folder
):
    script(model, sh("touch made"))
    run = client.start(lone(client, folder, approve=["shell"]), "Go")
    (unwarned,) = eventually(lambda: client.decisions(run.id))
    stack.sql("UPDATE turns SET machine = %s", BARE)  # As if any worker could have taken it.
    client.answer(unwarned.id, "allow")

    assert client.wait(run.id).status == "waiting_user" and not names_in(folder)
    (warned,) = client.decisions(run.id)
    assert "no sandbox" in warned.question
    client.answer(warned.id, "allow")
    assert client.wait(run.id).status == "completed" and names_in(folder) == ["made"]


def test_a_command_ignores_no_signal_that_its_worker_was_started_to(stack, client, model, request):
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    worker = stack.add_worker(ROTA_MACHINE="nohup")
    signal.signal(signal.SIGHUP, usual)
    request.addfinalizer(lambda: (worker.stop(), stack.workers.remove(worker)))

    (shown,) = use(
        client, model, lone(client, machine="nohup"), sh("grep SigIgn /proc/self/status")
    )
    assert int(shown.split()[1], 16) == 0


def test_a_folder_named_objects_makes_no_repository(client, model, folder):
    for name in ("objects", "config", "hooks"):
        (folder / name).mkdir()
    assert use(client, model, lone(client, folder), sh("touch config/a hooks/b")) == ["[No output]"]


def test_an_approval_that_names_no_tool_fails_the_turn(client, model, folder):
    run = client.wait(client.start(lone(client, folder, approve=["shell_x"]), "Go").id)

    assert "names shell_x, a tool that it lacks" in run.error and not model.calls


def test_a_worker_clears_away_only_the_copies_of_dead_ones(stack, client, model, tmp_path, request):
    def add_worker():
        worker = stack.add_worker(ROTA_MACHINE="tidy", TMPDIR=str(tmp_path))
        request.addfinalizer(lambda: (worker.stop(), stack.workers.remove(worker)))
        return worker

    first = add_worker()
    script(model, sh("echo secret > made; sleep 600"))
    client.start(lone(client, machine="tidy"), "Go")
    (made,) = eventually(lambda: list(tmp_path.glob("*/made")))
    add_worker()
    assert made.exists()
    first.kill()
    add_worker()
    assert not made.parent.exists()


def test_too_many_repositories_are_refused_with_the_cause(client, model, folder):
    for number in range(501):
        (folder / f"{number}/.git/hooks").mkdir(parents=True)
        (folder / f"{number}/.git/config").touch()

    assert "fewer repositories" in use(client, model, lone(client, folder), sh("true"))[0]
