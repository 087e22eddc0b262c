"""The exit code 1 is a failed gate, and nothing else."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest

import unlid
from tests import planted_words
from unlid import progress
from unlid.cli import main
from unlid.errors import wrap_errors

AUDIT = ["audit", "t.csv", "--group", "g", "--decision", "d", "--weight", "n"]
SLOW_QUERY = "SELECT sum(hash(range)) FROM range(100_000_000_000)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("g,d,n\na,1,600\na,0,400\nb,1,300\nb,0,700\n")


@pytest.fixture
def interruptible():
    """A test run in the background starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def command(*words, env=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    environment = os.environ | dict(env)
    return subprocess.run([sys.executable, "-m", "unlid", *words], env=environment, **options)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ([*AUDIT, "--fail-if", "selection>90%"], 0),
        ([*AUDIT, "--fail-if", "selection>90%", "--json"], 0),
        ([*AUDIT, "--fail-if", "selection>10%"], 1),
        (["audit", "missing.csv"], 2),
        (["--help"], 0),
    ],
)
def test_closed_streams_keep_the_commands_own_code(words, code):
    reader, writer = os.pipe()
    os.close(reader)
    assert command(*words, stdout=writer, stderr=writer).returncode == code
    os.close(writer)
    assert command(*words, preexec_fn=lambda: os.closerange(1, 3)).returncode == code


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("options", [[], ["--json", "-o", "t.unlid.html"]])
def test_a_full_stdout_is_named_and_the_report_is_saved(options):
    with Path("/dev/full").open("wb") as full:
        done = command(*AUDIT, *options, stdout=full)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert b"No space left" in done.stderr and Path("t.unlid.html").exists()


@pytest.mark.parametrize(
    ("encoding", "words", "shown"),
    [
        ("latin-1", ["audit", "--help"], "--fail-if"),
        ("latin-1", AUDIT, '30.0% of "'),
        ("cp1252", AUDIT, "30.0% of “"),
        ("ascii", ["completion", "zsh"], "audit"),
    ],
)
def test_any_terminal_can_be_written_to(encoding, words, shown):
    done = command(*words, env={"PYTHONIOENCODING": encoding})
    assert (done.returncode, done.stderr) == (0, b"")
    assert shown.encode(encoding) in done.stdout


def code_of(work, monkeypatch):
    monkeypatch.setitem(vars(unlid), "audit", lambda *_, **__: work())
    with pytest.raises(SystemExit) as stopped:
        main(AUDIT)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
    return stopped.value.code


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (MemoryError(), 3, "not enough memory"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), 3, "not enough memory"),
        (ZeroDivisionError(), 3, "failed unexpectedly"),
        (BaseException("a panic"), 3, "failed unexpectedly"),
        (PermissionError(13, "Permission denied", "a/t.csv"), 2, "a/t.csv: Permission denied."),
        (SystemExit(15), 143, ""),
        (SystemExit("no weights"), 2, "sys.exit('no weights')"),
    ],
)
def test_no_failure_looks_like_a_gate(error, code, message, capsys, monkeypatch):
    def fail():
        raise error

    assert code_of(fail, monkeypatch) == code
    assert message in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="only there is C's exit watched")
def test_a_compiled_library_that_gives_up_does_not_look_like_a_gate():
    code = (
        "import ctypes, unlid.cli;"
        "unlid.audit = lambda *_, **__: ctypes.CDLL(None).exit(1); unlid.cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", code, *AUDIT]).returncode < 0


def interrupted_query():
    """On one thread: while it waits for another's task, DuckDB looks at no signal."""
    with duckdb.connect(config={"threads": 1}) as connection, wrap_errors("Cannot read the table"):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        connection.execute(SLOW_QUERY).fetchall()


def disguised():
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    raise SystemError("a kernel returned a result with an exception set")


def swallowed():
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    progress.step("Going on")
    print("The work went on.")


@pytest.mark.parametrize("work", [interrupted_query, disguised, swallowed])
def test_ctrl_c_gives_130_whatever_a_library_makes_of_it(work, interruptible, capsys, monkeypatch):
    assert code_of(work, monkeypatch) == 130
    assert not capsys.readouterr().err


def test_in_python_ctrl_c_in_a_query_is_no_mistake_of_the_users(interruptible):
    with pytest.raises(KeyboardInterrupt):
        interrupted_query()


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    """A file stands where each of Numba's folders would be, which stops root too."""
    package = shutil.copytree(
        Path(unlid.__file__).parent, "install/unlid", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path for path in Path(package).rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    Path("corpus.txt").write_text(planted_words.text(50))
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "t.csv"))
    done = command("words", "count", "corpus.txt", env=blocked | {"PYTHONPATH": "install"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert not [*Path().rglob("*.nbi")]
