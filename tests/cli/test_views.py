"""What the progress views make of awkward orders of events, and how cost is worded."""

import pytest

from rota import Event
from rota.cli import wording
from rota.cli.views.live import LiveView
from rota.cli.views.plain import PlainView
from rota.records import Usage


def started(turn, member="ann"):
    return Event("turn.started", "r", turn_id=turn, member=member)


def delta(turn, offset, text):
    return Event("delta", "r", turn_id=turn, step=0, offset=offset, text=text)


def reply(turn, text=None, error=None):
    return Event("step.model", "r", turn_id=turn, step=0, text=text, error=error)


@pytest.fixture
def shown(capsys):
    def show(*events, view=None):
        view = view or PlainView()
        for event in events:
            view.take(event)
        view.pause()
        return capsys.readouterr().err.splitlines()

    return show


def test_speakers_at_once_keep_their_lines_whole(shown):
    assert shown(
        *(started("1"), started("2"), started("3", "bob")),
        *(delta("1", 0, "one "), delta("2", 0, "un "), delta("3", 0, "eins\nzw")),
        *(delta("2", 3, "deux\n"), delta("1", 4, "two\n"), reply("3", "eins\nzwei")),
    ) == ["bob | eins", "ann#2 | un deux", "ann | one two", "bob | zwei"]


def test_a_long_paragraph_is_shown_before_it_ends(shown):
    assert shown(started("1"), delta("1", 0, "word " * 30)) == ["ann |" + " word" * 20]


def test_missed_and_late_words_are_shown_once_and_in_order(shown):
    assert shown(
        *(started("1"), delta("1", 0, "a\n"), delta("1", 4, "c\n")),
        *(reply("1", "a\nb\nc\n"), delta("1", 0, "a\n")),
    ) == ["ann | a", "ann | b", "ann | c"]


@pytest.mark.parametrize("interruption", [[started("1")], [reply("1", error="cut off")], []])
def test_a_reply_that_starts_again_says_so(shown, interruption):
    lines = shown(
        *(started("1"), delta("1", 0, "first try\n"), *interruption),
        *(delta("1", 0, "second\n"), reply("1", "second\ntry")),
    )
    assert lines[:2] == ["ann | first try", "* ann's unfinished reply was dropped"]
    assert lines[-2:] == ["ann | second", "ann | try"]


@pytest.mark.parametrize("end_of_quiet", ["a success", "time"])
def test_a_cause_that_was_held_back_is_shown_if_the_run_goes_on(shown, monkeypatch, end_of_quiet):
    monkeypatch.setattr("rota.cli.views.progress._QUIET_SECONDS", -1)
    view = PlainView()
    parked = Event("turn.parked", "r", turn_id="1", reason="Trying again.")
    assert shown(*(started("1"), reply("1", error="busy"), parked) * 2, view=view) == []
    if end_of_quiet == "time":
        view.tick()
    else:
        view.take(reply("2", ""))
    assert shown(view=view) == ["* ann's model call failed: busy"]


@pytest.mark.parametrize("view", [PlainView, lambda: LiveView(0)])
def test_markup_and_escapes_are_only_text(shown, view):
    lines = shown(started("1"), reply("1", "[red]:fire:[/x]\x1b[2J\x9b\rend"), view=view())
    assert "[red]:fire:[/x]␛[2J\ufffd␍end" in "".join(lines)


def test_a_terminal_gets_the_result_only_once(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    view = LiveView(0)
    for event in (
        Event("run.started", "r", lead="ann"),
        *(started("1"), reply("1", "Thinking"), started("2"), reply("2", "Yes\n")),
    ):
        view.take(event)
    view.pause(result="Yes")
    shown = capsys.readouterr().err
    assert "Thinking" in shown and "Yes" not in shown


@pytest.mark.parametrize(
    ("usd", "unpriced", "short", "long"),
    [
        (None, 30, "unpriced", "cost unknown (unpriced)"),
        (0.0, 30, "unpriced", "cost unknown (unpriced)"),
        (0.5, 10, "$0.50 + unpriced", "$0.50 plus 10 unpriced tokens"),
        (0.00001, 0, "<$0.0001", "<$0.0001"),
        (0.05 * 3, 0, "$0.15", "$0.15"),
        (0.0123, 0, "$0.0123", "$0.0123"),
        (0.0, 0, "$0.00", "$0.00"),
    ],
)
def test_only_what_is_free_is_shown_as_free(usd, unpriced, short, long):
    usage = Usage(calls=2, input_tokens=20, output_tokens=10, unpriced_tokens=unpriced, usd=usd)
    assert wording.cost(usage) == short
    assert wording.spend(usage) == f"30 tokens (20 in, 10 out), {long}"
