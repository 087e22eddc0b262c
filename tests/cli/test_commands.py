import json
import re
import shlex
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

from tests import planted, planted_text
from tests.tables import loans
from unlid.cli import app, main

MODEL = [
    "--model",
    f"{planted.__file__}:PatchWatcher",
    "--size",
    "96x96",
    "--mean",
    "0.5",
    "--std",
    "0.25,0.25,0.25",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted.scene().save("photo.png")


def test_explain_prints_the_finding_and_says_where_the_report_is(capsys):
    main(["explain", "photo.png", *MODEL, "--labels", "plain,striped,barred"])
    printed = capsys.readouterr()
    assert printed.out.startswith("The model says “striped”")
    assert printed.out.endswith(f"Saved {Path('photo.unlid.html').resolve()}\n")
    assert printed.err == ""


def test_json_stands_alone_on_stdout_and_renders_the_same_report(capsys):
    Path("chatty.py").write_text(
        "from tests.planted import PatchWatcher\nprint('loading')\nnet = PatchWatcher()"
    )
    main(
        [
            "explain",
            "photo.png",
            "--model",
            "chatty.py:net",
            *MODEL[2:],
            "--json",
            "--out",
            "first.html",
        ]
    )
    Path("saved.json").write_text(capsys.readouterr().out, encoding="utf-8")
    main(["render", "saved.json", "--out", "second.html"])
    assert Path("first.html").read_bytes() == Path("second.html").read_bytes()


def test_options_reach_the_explanation(capsys):
    options = (
        "--method paper --regions 4 --layers features.2 --target 2 --seed 7 --no-checks --json"
    )
    main(["explain", "photo.png", *MODEL, *options.split()])
    result = json.loads(capsys.readouterr().out)
    assert (len(result["features"]), result["settings"]["layers"]) == (4, ["features.2"])
    assert (result["target_index"], result["seed"], result["checks"]) == (2, 7, None)
    assert [each.name for each in Path().iterdir()] == ["photo.png"]


AUDIT = ["audit", "hires.csv", "--group", "sex", "--decision", "hired", "--weight", "n"]


def test_audit_prints_its_finding_and_a_failed_gate_exits_1(capsys):
    Path("hires.csv").write_text("sex,hired,n\nman,yes,60\nman,no,40\nwoman,yes,20\nwoman,no,60\n")
    main([*AUDIT, "--fail-if", "selection>50%"])
    assert capsys.readouterr().out.startswith("25.0% of “woman” got a positive decision")
    with pytest.raises(SystemExit) as stopped:
        main([*AUDIT, "--fail-if", "gap", "--json", "--out", "first.html"])
    printed = capsys.readouterr()
    assert (stopped.value.code, printed.err[:12]) == (1, "Failed: gap.")
    Path("saved.json").write_text(printed.out, encoding="utf-8")
    main(["render", "saved.json", "--out", "second.html"])
    assert Path("first.html").read_bytes() == Path("second.html").read_bytes()


def test_the_example_audit_needs_no_heavy_library():
    code = (
        "import sys; from unlid.cli import main; main(['audit', '--example']);"
        "assert not {'torch', 'sklearn', 'numba', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert "African-American" in Path("compas.unlid.html").read_text(encoding="utf-8")


TABLE_COMMANDS = {
    "mitigate": "--group sex --outcome repaid --score score --method group-thresholds",
    "proxies": "--group sex --drop score",
    "triage": "--score score --outcome repaid --capacity 5% --queue q.csv --context age",
    "confounders": "--trend age --outcome repaid",
    "baselines": "--outcome repaid --score score --time row",
    "drift": "--time row --outcome repaid",
}


@pytest.mark.parametrize("command", TABLE_COMMANDS)
def test_a_command_on_a_table_saves_what_renders_the_same(command, capsys):
    loans(600).to_csv("loans.csv", index=False, encoding="utf-16")
    options = [*TABLE_COMMANDS[command].split(), "--encoding", "utf-16"]
    main([command, "loans.csv", *options, "-o", "a.html", "-o", "a.json"])
    assert "Used 600 rows." in capsys.readouterr().out
    main(["render", "a.json", "-o", "b.html"])
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


def test_a_saved_rule_is_applied(capsys):
    loans(600).to_csv("loans.csv", index=False)
    main(["mitigate", "loans.csv", "--group", "sex", "--outcome", "repaid", "-o", "rule.json"])
    main(["apply", "rule.json", "loans.csv", "-o", "decided.csv"])
    positive = Path("decided.csv").read_text(encoding="utf-8").count(',"1"\n')
    assert f"{positive} positive and {600 - positive} negative" in capsys.readouterr().out


def explained_text(capsys, *arguments):
    main(["explain", *arguments, "--model", f"{planted_text.__file__}:sentiment", "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("- not bad,\ncafé".encode(), []),
        ("- not bad,\r\ncafé\r\n\r\n".encode("utf-8-sig"), []),
        ("- not bad,\ncafé".encode("cp1252"), ["--encoding", "cp1252"]),
    ],
)
def test_a_text_file_is_explained_as_its_text_is(content, options, capsys):
    Path("review.TXT").write_bytes(content)
    typed = explained_text(capsys, "--text", "- not bad,\ncafé")
    assert explained_text(capsys, "review.TXT", *options) == typed | {"source": "review.TXT"}
    assert typed["features"][0]["name"] == "not bad"


@pytest.mark.parametrize(("lists", "count"), [([], 7), (["gender"], 1), (["gender", "is,was"], 2)])
def test_swap_stands_alone_or_takes_lists(lists, count, capsys):
    result = explained_text(capsys, "--text", "He is Hindu", "--swap", *lists)
    assert len(result["identity"]["swaps"]) == count


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "missing.jpg"], "does not exist"),
        (["explain", "."], "is a folder"),
        (["explain", "photo.png", "--out", "photo.png"], "never overwrites"),
        (["explain", "photo.png", "--out", "a.docx"], ".html, .json or .png"),
        (["explain", "photo.png", "--effort", "heroic"], "thorough"),
        (["explain", "photo.png", *MODEL[:2]], "Pass --size, --mean and --std"),
        (["explain", "photo.png", *MODEL, "--regions", "many"], "--regions must be"),
        (["explain", "photo.png", "--target", "egyptian kat"], "Close names: Egyptian cat"),
        (["explain", "--text", " "], "is empty"),
        (["explain", "--text", "photo.png"], "is a file"),
        (["explain", "missing.txt"], "does not exist"),
        (["explain", "photo.png", "--swap"], "--swap is for text"),
        (["audit"], "a table, or --example"),
        (AUDIT, "hires.csv does not exist"),
        (["audit", "--example", "--out", "a.png"], "End it in .html or .json"),
        (["audit", "--example", "--fail-if", "bias"], "--fail-if cannot be"),
        (["render", "photo.png"], "saved result"),
        (["explain"], "a picture, a text file, or --text"),
    ],
)
def test_a_mistake_exits_2_with_one_line(arguments, message, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    printed = capsys.readouterr()
    assert (stopped.value.code, printed.out, len(printed.err.splitlines())) == (2, "", 1)
    assert message in printed.err


@pytest.mark.parametrize("command", [[], ["explain"], ["render"]])
def test_help_has_an_example_and_imports_nothing_heavy(command):
    code = f"import sys, unlid.cli; unlid.cli.main({[*command, '--help']}); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert f"unlid {(command or ['explain'])[0]} " in printed
    assert not {"torch", "numpy", "matplotlib"} & set(printed.split())


def commands(group=app, words=()):
    for name in (each for each in group if not each.startswith("-")):
        inner = list(commands(group[name], (*words, name)))
        yield from inner or [(*words, name)]


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_every_help_has_an_example_that_parses(words):
    command = reduce(lambda group, name: group[name], words, app)
    examples = re.findall(r"Example: unlid (.*)", command.default_command.__doc__)
    assert examples
    for each in examples:
        found, *_ = app.parse_args(shlex.split(each.partition(" > ")[0]), exit_on_error=False)
        assert found is command.default_command


def test_bash_completes_commands_and_options(capsys):
    main(["completion", "bash"])
    Path("unlid.bash").write_text(capsys.readouterr().out)
    for typed, expected in (
        ("wo", "words"),
        ("words train --meth", "--method"),
        ("lm train --kind ls", "lstm"),
    ):
        script = f"""source unlid.bash; COMP_WORDS=(unlid {typed}); COMP_CWORD={len(typed.split())}
            $(complete -p unlid | grep -o '_[a-z_]*' | tail -1); echo "${{COMPREPLY[@]}}" """
        assert subprocess.run(
            ["bash", "-c", script], capture_output=True, text=True
        ).stdout.split() == [expected]
