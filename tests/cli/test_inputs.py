"""`explain` of several inputs at once, of file objects, and of what is no file."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import unlid
from tests import planted, planted_text
from tests.deep_pictures import PATIENT, dicom, png16
from unlid.cli import main

SCRIPT = """
from tests.planted import OPTIONS, PatchWatcher
def load():
    with open("loads", "a") as file:
        file.write("x")
    return {"model": PatchWatcher(), **OPTIONS}
"""
QUICK = ["--effort", "quick", "--no-checks"]
PHOTO = ["--model", "model.py:load", *QUICK]
TEXT = ["--model", f"{planted_text.__file__}:sentiment", *QUICK]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(SCRIPT)
    for name, bars in {"en": 0.2, "es": 2}.items():
        Path(name).mkdir()
        planted.scene(bars).save(f"{name}/a.png")


def run(capsys, *arguments, code=0):
    try:
        main(["explain", *arguments])
    except SystemExit as stopped:
        assert stopped.code == code
    else:
        assert code == 0
    return capsys.readouterr()


def test_each_photo_gets_what_it_would_alone_from_one_load(capsys):
    together = json.loads(run(capsys, "en/a.png", "es/a.png", *PHOTO, "--json").out)
    assert Path("loads").read_text() == "x" and not [*Path().glob("*.html")]
    for result, name in zip(together, ("en/a.png", "es/a.png"), strict=True):
        assert result == json.loads(run(capsys, name, *PHOTO, "--json").out)


@pytest.mark.parametrize("out", [[], ["--out", "new/reports"]])
def test_equal_stems_keep_a_report_each_and_a_rerun_replaces_its_own(out, capsys):
    place = Path(*out[1:])
    for name in ("en", "es", "fr"):
        Path(f"{name}/a.txt").parent.mkdir(exist_ok=True)
        Path(f"{name}/a.txt").write_text(f"The {name} film is good.")
    printed = run(capsys, "en/a.txt", "es/a.txt", *TEXT, *out).out
    assert printed.startswith("en/a.txt\n") and printed.count("Saved ") == 2
    first = {path.name: path.read_bytes() for path in place.glob("*.html")}
    run(capsys, "fr/a.txt", "es/a.txt", *TEXT, *out)
    second = {path.name: path.read_bytes() for path in place.glob("*.html")}
    assert len({*second.values()}) == 3 and first.items() < second.items()
    assert sorted(first) == ["a-2.unlid.html", "a.unlid.html"]


def test_bad_inputs_are_named_and_the_others_are_saved(capsys):
    Path("cut.png").write_bytes(Path("en/a.png").read_bytes()[:2000])
    names = ["cut.png", "en/a.png", "https://example.com/b.jpg?token=secret", "es/gone.png"]
    printed = run(capsys, *names, *PHOTO, "--json", "-o", "reports", code=2)
    results = json.loads(printed.out)
    assert ["error" in result for result in results] == [True, False, True, True]
    assert results[3] == {"source": "gone.png", "error": results[3]["error"]}
    assert [path.name for path in Path("reports").iterdir()] == ["a.unlid.html"]
    assert printed.err.endswith("3 of the 4 inputs could not be explained.\n")
    assert "secret" not in printed.out + printed.err and "es/" not in results[3]["error"]


def test_a_text_on_which_the_model_fails_loses_no_other(capsys):
    Path("picky.py").write_text("def f(texts): return [[0, 1 / ('odd' not in t)] for t in texts]")
    texts = ['["good"]', "an odd one", "-- bad, dull"]
    typed = [word for text in texts for word in ("--text", text)]
    printed = run(capsys, *typed, "--model", "picky.py:f", "--outputs", "logits", "--json", code=2)
    assert [result.get("text") for result in json.loads(printed.out)] == [texts[0], None, texts[2]]
    assert "“an odd one”: " in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("en/a.png es/a.png -o a.html", "one folder as --out"),
        ("en/a.png es/a.png -o model.py", "one folder as --out"),
        ("en/a.png es/a.png -o locked", "read-only"),
        ("en/a.png es/a.png -o locked/new", "read-only"),
        ("en/a.png a.txt", "a command of its own"),
        ("en/a.png es/a.png --swap", "--swap is for text"),
        ("a.txt --intensity-range 0,9", "--intensity-range is for pictures"),
        ("en/a.png --intensity-range 4095", "such as 0,4095"),
        ("en/a.png --checkpoint w.json -o w.json", "is an input"),
        ("https://example.com/a.jpg", "curl -LO"),
        ("s3://bucket/a.txt", "is a URL"),
        ("en", "unlid study en"),
    ],
)
def test_a_mistake_is_found_before_the_model_loads(arguments, message, capsys):
    Path("locked").mkdir(0o555)
    Path("a.txt").write_text("A text.")
    Path("w.json").touch()
    assert message in run(capsys, *arguments.split(), *PHOTO, code=2).err
    assert not Path("loads").exists()


def test_inputs_are_checked_without_torch():
    code = (
        "import atexit, sys; from unlid.cli import main;"
        "atexit.register(lambda: print('torch' in sys.modules));"
        "main(['explain', 'en/a.png', 'gone.png', 'a.txt'])"
    )
    Path("a.txt").write_text("A text.")
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout == b"False\n"


def test_the_range_stands_on_the_first_screen_and_the_patient_nowhere(capsys):
    values = np.asarray(planted.scene())[..., 0].astype(np.uint16) * 16
    Path("a.png").write_bytes(png16(values))
    Path("IM1").write_bytes(dicom(values, RescaleSlope=1, RescaleIntercept=-1024))
    assert "Note: Values from 0 to 4095" in run(capsys, "a.png", *PHOTO).out
    run(capsys, "IM1", *PHOTO, "--intensity-range", "-1024,3071", "-o", "b.json", "-o", "b.html")
    assert "−1024 to 3071" in Path("b.html").read_text("utf-8")
    assert PATIENT not in Path("b.json").read_text("utf-8") + Path("b.html").read_text("utf-8")
    alike = unlid.explain("a.png", "model.py:load", effort="quick", checks=False)
    assert unlid.load("b.json").probability == alike.probability


def test_a_picture_as_bytes_or_an_open_file():
    def explained(source):
        return unlid.explain(source, "model.py:load", effort="quick", checks=False)

    expected, content = explained("en/a.png").to_dict(), Path("en/a.png").read_bytes()
    planted.scene(0.2).save(written := io.BytesIO(), "PNG")
    for source in (content, written):
        assert explained(source).to_dict() == expected | {"source": "A picture"}
    with Path("en/a.png").open("rb") as file:
        file.read()
        result = explained(file)
        assert result.to_dict() == expected and file.tell() == len(content)
    with pytest.raises(unlid.InputError, match="is an input"):
        result.save("en/a.png")
    with Path("en/a.png").open() as as_text:
        mistakes = {"Keep it open": file, '"rb"': as_text, "one input": ["en/a.png", "es/a.png"]}
        for message, source in (mistakes | {"as `text`": "It was good."}).items():
            with pytest.raises(unlid.InputError, match=message):
                explained(source)


def test_a_text_as_a_file_object():
    text, model = "not bad,\ncafé", planted_text.sentiment
    expected = unlid.explain(text=text, model=model).to_dict()
    Path("a.txt").write_bytes(f"{text}\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert unlid.explain(io.StringIO(text.replace("\n", "\r")), model).to_dict() == expected
    assert unlid.explain(text.encode("cp1252"), model, encoding="cp1252").to_dict() == expected
    for opening in ({"mode": "rb"}, {"encoding": "utf-8"}):
        with Path("a.txt").open(**opening) as file:
            next(file)
            assert unlid.explain(file, model).to_dict() == expected | {"source": "a.txt"}
            assert not file.closed
