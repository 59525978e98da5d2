import sys

import pytest

from irt_rg.present.progress import duration, show_progress


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("rich.console.monotonic", lambda: now[0])
    return now


def test_a_log_gets_few_plain_lines_with_the_time_left(clock, capsys):
    with show_progress("Fits", total=1100, done=100) as job:
        for _ in range(500):
            clock[0] += 1
            job.advance()
        assert job.task.time_remaining == 500  # the 100 of an earlier run do not count toward the rate
    printed = capsys.readouterr()
    lines = printed.err.splitlines()
    assert lines[0] == "Fits: 102 of 1,100, about 17 min left"
    assert 8 < len(lines) < 20
    assert not printed.out and "\x1b" not in printed.err


def test_compiling_does_not_count_toward_the_time_left(clock):
    with show_progress("Starting", quiet=True) as job:
        job.update(100, 400)
        for seconds in (60, 1):
            clock[0] += seconds
            job.advance(25)
        assert job.task.time_remaining == 10


def test_quiet_shows_nothing(clock, capsys):
    with show_progress("Fits", total=2, quiet=True) as job:
        clock[0] += 100
        job.advance()
        job.say("hello")
    assert capsys.readouterr().err == ""


def test_a_terminal_shows_text_as_it_is(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with show_progress("[/bold]", total=2) as job:
        job.advance()
        job.say("item [red]1[/] :smile:")
    assert "item [red]1[/] :smile:" in capsys.readouterr().err


def test_durations():
    assert [duration(s) for s in (3.14, 45, 600, 9000)] == ["3.1 s", "45 s", "10 min", "2.5 h"]
