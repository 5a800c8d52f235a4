# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What all subcommands share."""

import os
import pty
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

import pytest
from gnuradio.sbldoa.cli.main import COMMANDS, build_parser, main
from gnuradio.sbldoa.cli.support import options

SBLDOA = [sys.executable, "-m", "gnuradio.sbldoa.cli"]


@pytest.fixture
def endless(tmp_path):
    """The command for a recording far too long to finish. It takes no room on the disk."""
    with (tmp_path / "x.cf32").open("wb") as file:
        file.truncate(32 << 30)
    return [*SBLDOA, "estimate", tmp_path / "x.cf32", "--elements", "4", "--spacing", "0.5"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert "example:\n  sbldoa " in capsys.readouterr().out
    module = import_module(f"gnuradio.sbldoa.cli.{name.replace('-', '_')}")
    lines = [shlex.split(line, comments=True) for line in module.EXAMPLE.replace("\\\n", "").splitlines()]
    examples = [words[1 : min(map([*words, "|", ">"].index, "|>"))] for words in lines if words[:2] == ["sbldoa", name]]
    assert {build_parser().parse_args(words).run for words in examples} == {module.run}


def test_a_programming_error_is_not_passed_off_as_the_users(monkeypatch):
    monkeypatch.setattr("gnuradio.sbldoa.cli.info.run", len)
    with pytest.raises(TypeError, match="has no len"):
        main(["info", "x"])


def test_help_loads_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *SBLDOA[1:], "-h"], capture_output=True, check=True)
    assert not {b"numpy", b"gnuradio.gr", b"sigmf", b"PyQt5"} & set(done.stderr.split())


@pytest.mark.parametrize(
    "arguments", ["", "guess", "estimate", "info x --spacing nan", "info x --spacing 1 --radius 1"]
)
def test_a_wrong_command_line_gives_one_line(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("estimate x --offset 1k --offset 2k", "sbldoa survey"),
        ("estimate x --sample-rate 1M --samp-rate 2M", "only one"),
        ("calibrate x -o a.json -o b.json", "only one"),
        ("simulate x --angles 10 --angles 20", "all its values"),
    ],
)
def test_a_repeated_option_is_never_lost(arguments, advice, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert advice in capsys.readouterr().err


def test_an_option_may_be_repeated_with_its_value():
    assert build_parser().parse_args(["estimate", "x", "--offset", "1k", "--offset", "1000"]).offset == 1000


@pytest.mark.parametrize("text", ["0.02", "2e-2", "0.02s", "20ms", "20 ms", "20000us"])
def test_times_as_people_type_them(text):
    assert options.seconds(text) == 0.02


def test_a_file_name_cannot_break_the_line_or_steer_the_terminal(capsys):
    assert main(["info", "é\n\x1b[2J"]) == 1
    assert capsys.readouterr().err == "sbldoa: error: é\\n\\x1b[2J: no such file: check the name and the folder\n"


@pytest.mark.parametrize("text", ["433920000", "433.92e6", "433.92M", "433.92 MHz", "433920k", "0.43392GHz"])
def test_frequencies_as_people_type_them(text):
    assert options.hertz(text) == 433_920_000


def test_a_closed_pipe_ends_the_command_quietly(endless):
    with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0
        assert b"Error" not in process.stderr.read()


def test_a_closed_pipe_does_not_cost_the_plot(endless, tmp_path):
    options = ["--sample-rate", "1M", "--duration", "0.01", "--plot", tmp_path / "x.png"]
    with subprocess.Popen([*endless, *options], stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(60) == 0
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_leaves_whole_lines_and_a_terminal_sees_progress(endless, tmp_path, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore Ctrl-C
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    screen, terminal = pty.openpty()
    with (
        (tmp_path / "out").open("wb") as out,
        subprocess.Popen([*endless, "--format", "jsonl"], stdout=out, stderr=terminal) as process,
    ):
        os.close(terminal)
        shown = b""
        while shown.count(b"s left") < 2 or not (tmp_path / "out").stat().st_size:  # reading runs ahead of results
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    with suppress(OSError):  # how a terminal says that the other end is closed
        while more := os.read(screen, 1000):
            shown += more
    os.close(screen)
    assert b"Traceback" not in shown
    assert shown.endswith(b"\r\x1b[K")
    assert (tmp_path / "out").read_bytes().endswith(b"}\n")
