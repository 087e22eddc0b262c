"""Every example in the README and the docs runs as it is written, on small files with its names."""

import re
import runpy
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import unlid
from tests.planted_study import reviews
from tests.tables import loans
from unlid.cli import main
from unlid.explanation.image.explain import ImageExplainer
from unlid.language.vectors.inspection.weat import built_in

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?ms)^(<!-- Not run[^\n]*\n)?```(sh|python)\n(.*?)^```")
WORDS = "sweden wine violin king queen nurse engineer one two three four five the price of students"


@pytest.fixture(scope="module")
def files(tmp_path_factory, photo):
    from PIL import Image
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    folder, generator = tmp_path_factory.mktemp("docs"), np.random.default_rng(0)
    Image.open(photo).save(folder / "photo.jpg")
    for at, name in enumerate(["espresso/a.jpg", "cup/b.jpg"]):
        (folder / "photos" / name).parent.mkdir(parents=True)
        Image.open(photo).rotate(20 * at).save(folder / "photos" / name)
    for name in ("a.jpg", "b.jpg"):
        Image.open(photo).resize((90, 60)).save(folder / name)
    torch.save(torchvision.models.resnet18(num_classes=2).state_dict(), folder / "last.ckpt")
    (folder / "review.txt").write_text("The parcel came late. Nobody answered.")
    reviews(8).assign(review=lambda rows: rows.review.str[:30], label=[0, 1] * 4).to_csv(
        folder / "reviews.csv", index=False
    )
    name = "distilbert/distilbert-base-uncased"
    config = AutoConfig.from_pretrained(
        name, n_layers=1, dim=24, hidden_dim=24, id2label={0: "complaint", 1: "question"}
    )
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder / "fine-tuned")
    AutoTokenizer.from_pretrained(name).save_pretrained(folder / "fine-tuned")

    table = loans(1500).rename(columns={"score": "risk"})
    yes = table.repaid.map({0: "no", 1: "yes"})
    table = table.assign(
        race=table.town, approved=table.risk > 0.5, issued=pd.date_range("2024-01-01", periods=1500)
    )
    table.to_excel(folder / "loans.xlsx", index=False)
    model = XGBClassifier(n_estimators=5).fit(table[["income", "age"]], table.repaid)
    model.save_model(folder / "model.json")
    (folder / "exports").mkdir()
    tables = {
        **dict.fromkeys(["loans.csv", "applicants.csv", "2025.csv", "2026.csv"], table),
        **dict.fromkeys(
            ["cases.csv", "exports/a.csv.gz"],
            table.assign(fraud=yes, region=table.town, id=table.index, amount=table.age),
        ),
        "hires.csv": table.assign(result=np.where(table.age > 30, "Offer", "Rejected")),
        "admissions.csv": table[["town"]].assign(gender=table.sex, admitted=yes),
        "hearings.csv": table[[]].assign(
            position=table.age, granted=yes, has_lawyer=table.approved
        ),
        "defendants.csv": table[["age"]].assign(risk=(table.risk * 10).round(), reoffended=yes),
        "prices.csv": table[["income"]].assign(day=table.issued, rose=yes),
    }
    for name, each in tables.items():
        each.to_csv(folder / name, index=False)

    lists = [each.words for test in built_in().values() for each in test]
    words = sorted({*WORDS.split(), *(word.lower() for each in lists for word in each)})
    for name, lines in {"corpus.txt": 600, "valid.txt": 20, "test.txt": 20}.items():
        np.savetxt(folder / name, generator.choice(words, (lines, 12)), "%s")
    for name in ("v", "en", "es"):
        unlid.Vectors(words, generator.normal(size=(len(words), 9))).save(
            folder / f"{name}.vectors"
        )
    np.savetxt(folder / "en-es.tsv", np.c_[words, words], "%s", "\t")
    for name, part in {
        "doctors.txt": words[:5],
        "nurses.txt": words[5:9],
        "jobs.txt": words[9:20],
    }.items():
        np.savetxt(folder / name, part, "%s")
    (folder / "examples").symlink_to(ROOT / "examples")
    return folder


def given_names():
    """What the Python examples take as read."""
    table, logits = loans(600), torch.zeros(600)
    return {
        "unlid": unlid,
        "frame": pd.read_csv(ROOT / "src/unlid/data/compas.csv"),
        **dict.fromkeys(["X", "X_new"], table[["income", "age"]]),
        "y": torch.tensor(table.repaid, dtype=torch.float32),
        **dict.fromkeys(["sex", "groups"], table.sex),
        "logits": logits,
        "binary_cross_entropy_with_logits": torch.nn.functional.binary_cross_entropy_with_logits,
        "make_pipeline": make_pipeline,
        "StandardScaler": StandardScaler,
    }


def examples(page):
    return [
        (kind, code)
        for skipped, kind, code in BLOCK.findall(page.read_text("utf-8"))
        if not skipped
    ]


@pytest.fixture
def cheap_pictures(monkeypatch):
    """Fewer passes, and fewer pixels for what other tests run at full size."""
    start = ImageExplainer.__init__

    def cheaply(self, task, *arguments, **settings):
        is_covered = task.model is None or settings.get("method") == "paper"
        options = replace(task.options, size=96) if is_covered else task.options
        start(self, replace(task, effort="quick", options=options), *arguments, **settings)

    monkeypatch.setattr(ImageExplainer, "__init__", cheaply)


@pytest.mark.usefixtures("cheap_pictures")
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work", symlinks=True))
    names = given_names()
    for kind, code in examples(page):
        if kind == "python":
            exec(code, names)
            continue
        for program, *words in (shlex.split(line, comments=True) for line in code.splitlines()):
            if program == "unlid":
                main(words)
            elif words[0].startswith("examples/"):
                runpy.run_path(words[0], run_name="__main__")
                for folder in Path().glob("parts/*"):  # A few of the photos that it drew will do.
                    for photo in sorted(folder.iterdir())[3:]:
                        photo.unlink()
            else:  # Setting up, and the benchmarks.
                assert program in ("make", "pip", "python", "env", ".venv/bin/pip")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [each for each in links if "://" not in each and not (page.parent / each).exists()] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [each for each in unlid.__all__ if not re.search(rf"`{each}\b", reference)] == []
