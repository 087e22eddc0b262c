"""Every command and its Python twin, each in a new process, on a small input and a large one.

python -m benchmarks.commands DATA [NAME...]

DATA holds photos/, text/ and tables/. The command also writes its report or its file.
"""

import lzma
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

VECTORS, MODEL = "unlid.load_vectors('a.vectors')", "unlid.load_language_model('a.lm')"
ROWS = "'a.csv', outcome='two_year_recid'"
CASES = {
    "explain, photo": ("explain a.jpg -o e.html -o e.json", "unlid.explain('a.jpg')"),
    "explain, text": ("explain a.txt", "unlid.explain('a.txt')"),
    "render": ("render e.json -o r.html", "unlid.load('e.json')"),
    "study": ("study photos --folder s1", "unlid.study('photos', folder='s2')"),
    "audit": (
        "audit a.csv --outcome two_year_recid --group race --score decile_score --threshold 5",
        f"unlid.audit({ROWS}, group='race', score='decile_score', threshold=5)",
    ),
    "mitigate": (
        "mitigate a.csv --outcome two_year_recid --group sex -o m.html -o m.json",
        f"unlid.mitigate({ROWS}, group='sex')",
    ),
    "apply": ("apply m.json a.csv -o b.csv", "unlid.load('m.json').apply('a.csv')"),
    "proxies": ("proxies a.csv --group sex", "unlid.proxies('a.csv', group='sex')"),
    "triage": (
        "triage a.csv --outcome two_year_recid --score decile_score --capacity 100",
        f"unlid.triage({ROWS}, score='decile_score', capacity=100)",
    ),
    "confounders": (
        "confounders a.csv --outcome two_year_recid --group sex",
        f"unlid.confounders({ROWS}, group='sex')",
    ),
    "baselines": ("baselines a.csv --outcome two_year_recid", f"unlid.baselines({ROWS})"),
    "drift": ("drift a.csv later.csv", "unlid.drift('a.csv', 'later.csv')"),
    "words train": ("words train corpus.txt -o a.vectors", "unlid.train_vectors('corpus.txt')"),
    "words count": ("words count corpus.txt", "unlid.cooccurrences('corpus.txt')"),
    "words similar": ("words similar a.vectors king", f"{VECTORS}.similar('king')"),
    "words analogy": (
        "words analogy a.vectors he his she",
        f"{VECTORS}.analogy('he', 'his', 'she')",
    ),
    "words evaluate": ("words evaluate a.vectors q.txt", f"{VECTORS}.evaluate('q.txt')"),
    "words align": (
        "words align a.vectors a.vectors p.tsv",
        f"{VECTORS}.align({VECTORS}, 'p.tsv')",
    ),
    "words bias": ("words bias a.vectors", f"{VECTORS}.bias()"),
    "words plot": ("words plot a.vectors king water", f"{VECTORS}.plot(['king', 'water'])"),
    "words convert": ("words convert a.vectors a.vec", f"{VECTORS}.save('b.vec')"),
    "lm train, 5-gram": ("lm train corpus.txt -o a.lm", "unlid.train_language_model('corpus.txt')"),
    "lm train, LSTM epoch": (
        "lm train short.txt --kind lstm --epochs 1",
        "unlid.train_language_model('short.txt', 'lstm', epochs=1)",
    ),
    "lm score": ("lm score a.lm corpus.txt", f"{MODEL}.score('corpus.txt')"),
    "lm predict": ("lm predict a.lm 'one of the'", f"{MODEL}.predict('one of the')"),
    "lm generate": ("lm generate a.lm", f"{MODEL}.generate()"),
    "lm convert": ("lm convert a.lm a.arpa", f"{MODEL}.save('b.arpa')"),
}


def make_inputs(data, folder, large):
    photos, generator = sorted((data / "photos").glob("*.JPEG")), np.random.default_rng(0)
    Image.open(photos[3]).resize((9000, 6000) if large else (600, 400)).save(folder / "a.jpg")
    (folder / "photos").mkdir()
    for each in photos[: 100 if large else 10]:
        shutil.copy(each, folder / "photos")
    sentences = pd.read_csv(data / "text/sst2.tsv", sep="\t", quoting=3).sentence
    (folder / "a.txt").write_text(" ".join(sentences[400 : 415 if large else 401]))
    table = pd.read_csv(data / "tables/compas.csv")
    for name in ("a.csv", "later.csv"):
        rows = table.sample(1_000_000 if large else 5000, replace=True, random_state=generator)
        rows.to_csv(folder / name, index=False)
    lines = lzma.decompress((data / "text/dictionary-corpus.txt.xz").read_bytes()).splitlines(True)
    (folder / "corpus.txt").write_bytes(b"".join(lines if large else lines[:10_000]))
    (folder / "short.txt").write_bytes(b"".join(lines[: 10_000 if large else 1000]))
    shutil.copy(data / "text/eval/questions-words.txt", folder / "q.txt")
    words = sorted(set(b" ".join(lines[:1000]).decode().split()))
    (folder / "p.tsv").write_text("".join(f"{each}\t{each}\n" for each in words))


def measured(arguments, folder):
    """A fork inherits its parent's peak, so the child is started by a small process."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    words = [sys.executable, "-S", "-c", launcher, sys.executable, *arguments]
    peak = subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return f"{time.perf_counter() - start:.1f} s, {int(peak) / 1024:,.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for each in (small, large):
            make_inputs(Path(sys.argv[1]), Path(each), each == large)
        print(
            "| | Command, small | Python, small | Command, large | Python, large "
            "|\n|---|---|---|---|---|"
        )
        for name, (command, twin) in CASES.items():
            if not sys.argv[2:] or any(name.startswith(each) for each in sys.argv[2:]):
                ways = [["-m", "unlid", *shlex.split(command)], ["-c", f"import unlid; {twin}"]]
                cells = [measured(way, folder) for folder in (small, large) for way in ways]
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
