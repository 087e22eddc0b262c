import bz2
import gzip
import lzma
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import unlid
from tests.planted_words import sentences, text
from unlid.language.corpus import sources
from unlid.language.corpus.corpus import open_corpus
from unlid.language.corpus.splitting import split
from unlid.language.vectors.training import counting


def lines_of(source, **options):
    with open_corpus(source, **{"min_count": 1} | options) as corpus:
        names = [*corpus.words, "?", "\n"]
        whole = " ".join(names[index] for index in corpus.read(0, corpus.length))
        return [line.split() for line in whole.split("\n") if line.strip()]


@given(st.text("ab é語😀\t\n", max_size=200))
def test_splitting_equals_pythons(given):
    ids, pieces = split(given)
    assert [[*pieces, "¶"][index] for index in ids] == given.replace("\n", " ¶ ").split()
    assert len(set(pieces)) == len(pieces)


def test_every_way_to_save_a_corpus_reads_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 37)
    plain, expected = text(60), sentences(60)
    contents = {
        "windows.txt": b"\xef\xbb\xbf" + plain.replace("\n", "\r\n\r\n").encode(),
        "mac.text": plain.replace("\n", "\r").replace(" ", " \t").rstrip().encode(),
        "a.txt.gz": gzip.compress(plain.encode()),
        "a.bz2": bz2.compress(plain.encode()),
        "a.TXT.XZ": lzma.compress(plain.encode()),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("text8", plain)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "picture.png").write_bytes(b"\0")
    for at, line in enumerate(plain.splitlines()):
        (tmp_path / "folder" / f"{at:02}.txt").write_text(line)
    for name in [*contents, "a.zip", "folder", "folder/*.txt"]:
        assert lines_of(tmp_path / name) == expected, name
    assert lines_of(iter(expected)) == expected
    (tmp_path / "wide.txt").write_text(plain, "utf-16")
    assert lines_of(tmp_path / "wide.txt", encoding="utf-16") == expected
    with pytest.raises(unlid.InputError, match="`encoding`"):
        lines_of(tmp_path / "wide.txt")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("The cat, “the” CAT’s toy.", "the cat the cat's toy"),
        ("Ça va, c\u0327a va? Привет, мир!", "ça va ça va привет мир"),
        ("नमस्ते दुनिया। नमस्ते", "नमस्ते दुनिया नमस्ते"),
        ("c\u0327a\u00a0va ça", "ça va ça"),
        ("我们今天去北京大学。", "我 们 今 天 去 北 京 大 学"),
        ("我们 今天 去 北京 。", "我们 今天 去 北京 。"),
        ("mr. <unk> is n't N years old , he said", "mr. <unk> is n't N years old , he said"),
    ],
)
def test_raw_text_is_cut_into_words_and_prepared_text_is_left_alone(written, expected, tmp_path):
    (tmp_path / "a.txt").write_text(written, "utf-8")
    assert lines_of(tmp_path / "a.txt") == [expected.split()]


def test_a_long_line_is_not_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 5000)
    (tmp_path / "a.txt").write_text("aaa bb " * 40_000 + "left right " * 300 + "up down " * 300)
    assert len(lines_of(tmp_path / "a.txt")[0]) == 81_200
    vectors = unlid.train_vectors(tmp_path / "a.txt", dim=8)
    assert np.linalg.norm(vectors["down"]) > 0.5  # It starts at 0.2.


@pytest.mark.parametrize("weighting", ["flat", "linear", "harmonic"])
def test_counts_equal_a_plain_loop_across_blocks(weighting, monkeypatch):
    monkeypatch.setattr(counting, "_PAIRS_PER_BLOCK", 300)
    lines, expected = [*sentences(100), ["rare", "apple", "once", "pear"]], Counter()
    for line in ([word for word in sentence if word not in ("rare", "once")] for sentence in lines):
        for at, word in enumerate(line):
            for distance, other in enumerate(line[at + 1 : at + 4], 1):
                weight = {"flat": 1, "linear": (4 - distance) / 3, "harmonic": 1 / distance}
                expected[word, other] += weight[weighting]
                expected[other, word] += weight[weighting]
    found = unlid.cooccurrences(lines, window=3, weighting=weighting, min_count=2)
    assert found.matrix.nnz == len(expected)
    assert {pair: found[pair] for pair in expected} == pytest.approx(expected)


def test_the_matrix_opens_in_other_tools(tmp_path):
    found = unlid.cooccurrences(sentences(50))
    table = pd.read_parquet(found.save(tmp_path / "a.parquet")).set_index(["word", "context"])
    assert table["count"]["apple", "pear"] == found["apple", "pear"] > 0
    assert (sparse.load_npz(found.save(tmp_path / "a.npz")) != found.matrix).nnz == 0
    assert np.load(tmp_path / "a.npz")["words"].tolist() == found.words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "fewer than two different words"),
        (b"one two three", "Lower `min_count`"),
        (b"one\ntwo\n" * 9, "No line"),
        (b"caf\xe9 au lait", "`encoding`"),
    ],
)
@pytest.mark.parametrize("method", ["skipgram", "svd"])
def test_a_corpus_that_cannot_be_used_fails_at_once(content, message, method, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(unlid.InputError, match=message):
        unlid.train_vectors(tmp_path / "a.txt", method)
