import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import unlid
from tests.planted_words import sentences
from unlid.language.numbers import parse_float
from unlid.language.token_names import raw_tokens, token_names, token_texts
from unlid.language.vectors.formats import word2vec

WORDS = ["the", "Été", "語", "😀", "1.5", '"', "#", "no\u00a0break", "nan"]
MATRIX = (np.random.default_rng(0).normal(size=(9, 7)) * np.logspace(-12, 12, 7)).astype("f")
FORMS = [
    ("a.txt", None),
    ("a.bin", None),
    ("a.bin.gz", None),
    ("a.vec.gz", None),
    ("g.txt", "glove"),
]


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_gensim_loads_what_we_write_and_we_what_it_writes(name, form, tmp_path, monkeypatch):
    monkeypatch.setattr(word2vec, "_BLOCK", 200)
    path, binary = unlid.Vectors(WORDS, MATRIX).save(tmp_path / name, form), ".bin" in name
    theirs = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=bool(form))
    assert theirs.index_to_key == WORDS and np.array_equal(theirs.vectors, MATRIX)
    theirs.save_word2vec_format(tmp_path / f"their-{name}", binary=binary, write_header=not form)
    for saved in (path, tmp_path / f"their-{name}"):
        ours = unlid.load_vectors(saved)
        assert ours.words == WORDS and np.array_equal(ours.matrix, MATRIX)
        assert unlid.load_vectors(saved, max_words=2).words == WORDS[:2]


@pytest.mark.parametrize(
    "name",
    [
        *("lee_fasttext_new.bin", "toy-model.bin", "crime-and-punishment.bin", None),
        *("lee_fasttext.bin", "non_ascii_fasttext.bin"),  # These have the layout of 2016.
    ],
)
def test_fasttext_models_give_gensims_vectors(name, tmp_path):
    path = datapath(name) if name else str(tmp_path / "a.bin")
    if not name:
        save_facebook_model(FastText(sentences(100), vector_size=9, bucket=500), path)
    ours, theirs = unlid.load_vectors(path), load_facebook_vectors(path)
    assert ours.words == theirs.index_to_key
    for word in [
        *(known for known in ours.words[:200] if known != "</s>"),
        "přílišžluť",
        "небывалый",
    ]:
        np.testing.assert_allclose(ours[word], theirs[word], atol=1e-6)


@given(
    st.floats(allow_nan=False, allow_infinity=False, width=32),
    st.sampled_from(["r", ".6f", ".18e", "+.3E", ".30f"]),
)
def test_numbers_are_read_as_python_reads_them(value, form):
    written = repr(value) if form == "r" else format(value, form)
    found, end = parse_float(np.frombuffer(f"{written} ".encode(), np.uint8), 0)
    assert found == pytest.approx(float(written), rel=1e-15, abs=0) and end == len(written)


@given(st.text("01.-e a\n\t", max_size=40))
def test_any_text_gives_vectors_or_an_input_error(tmp_path_factory, given):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(f"w 1 2\n{given}")
    try:
        found = unlid.load_vectors(path)
    except unlid.InputError as error:
        assert "Line" in str(error)
    else:
        rows = [line.split()[-2:] for line in f"w 1 2\n{given}".split("\n") if line.strip()]
        assert np.array_equal(found.matrix, np.array(rows, dtype=float).astype("f"))


def test_text_as_other_tools_write_it(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf3 2\r\na 1 -.5 \r\n\r\nb\t1E0\t+2.\r\n. . . 0 3")
    found = unlid.load_vectors(tmp_path / "a.txt")
    assert (found.words, found.matrix.tolist()) == (
        ["a", "b", ". . ."],
        [[1, -0.5], [1, 2], [0, 3]],
    )
    with pytest.raises(unlid.InputError, match=r"space in it, such as '\. \. \.'"):
        found.save(tmp_path / "b.bin")
    assert unlid.load_vectors(found.save(tmp_path / "b.vectors")).words == found.words
    with pytest.raises(unlid.InputError, match="is an input"):
        found.save(tmp_path / "a.txt", "unlid")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no vectors"),
        (b"just some words\nof text\n", "words train"),
        (b"a 1 2\nb 1 2 3\n", "Line 2"),
        (b"2 2\na 1 2\nb 1 nan\n", "Line 3"),
        (b"2 2\na 0,1 0,2\nb 0,3 0,4\n", "Line 2"),
        (b"2 5\na 1 2\nb 3 4\n", "Line 2"),
        (b"3 2\na 1 2\nb 1 2\n", "cut off"),
        (b"caf\xe9 1 2\n", "`encoding`"),
        (pickle.dumps([1]), "pickle"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is(content, message, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(unlid.InputError, match=message):
        unlid.load_vectors(tmp_path / "a.txt")


@pytest.mark.parametrize("name", ["a.vectors", "a.bin", "a.txt", "a.txt.gz", "fasttext"])
def test_a_file_that_is_cut_off_is_refused(name, tmp_path):
    source = (
        datapath("toy-model.bin")
        if name == "fasttext"
        else unlid.Vectors(WORDS, MATRIX).save(tmp_path / name)
    )
    with open(source, "rb") as file:  # noqa: PTH123
        content = file.read()
    for share in (0.02, 0.1, 0.3, 0.45):
        (tmp_path / f"cut-{name}").write_bytes(content[: int(share * len(content))])
        with pytest.raises(unlid.InputError):
            unlid.load_vectors(tmp_path / f"cut-{name}")


def test_a_transformers_embeddings_are_vectors():
    vectors = unlid.load_vectors("distilbert/distilbert-base-uncased")
    assert vectors.words[1024] == ":" and vectors.words[1916] == "的"
    assert {"norway", "denmark"} <= {word for word, _ in vectors.similar("Sweden")}


def test_pieces_of_words_are_spelt_one_way():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    words = token_names(raw_tokens(tokenizer), token_texts(tokenizer), "##")
    assert {"king", "##king", "café", ":", r"\n"} <= set(words) and len(set(words)) == len(words)
    assert not [word for word in words if "Ġ" in word or "Ċ" in word]


@pytest.mark.parametrize("row", [0, 1, 2])
@pytest.mark.parametrize("word", ["", " ", "\t", "\v", "\u3000"])
@pytest.mark.parametrize("form", ["text", "glove", "binary"])
def test_a_word_may_be_blank(form, word, row, tmp_path):
    words = ["кот", "1"]
    words.insert(row, word)
    theirs = KeyedVectors(7)
    theirs.add_vectors(words, MATRIX[:3])
    theirs.save_word2vec_format(
        tmp_path / "a", binary=form == "binary", write_header=form != "glove"
    )
    ours = unlid.load_vectors(tmp_path / "a")
    assert ours.words == words and np.array_equal(ours.matrix, MATRIX[:3])


def test_an_empty_word_before_a_byte_that_reads_as_a_space(tmp_path):
    row = b" \0\x80\x3f" * 2
    (tmp_path / "a.bin").write_bytes(b"2 2\n " + row + b"\nb " + row + b"\n")
    found = unlid.load_vectors(tmp_path / "a.bin")
    assert found.words == ["", "b"] and found.matrix.tobytes() == 2 * row


@pytest.mark.parametrize("numbers", [b"1 2", np.array([1, 2], "<f4").tobytes()])
def test_a_long_word_that_was_cut_inside_a_character(numbers, tmp_path):
    words = ["дом".encode(), ("я" * 50).encode()[:99]]
    (tmp_path / "a").write_bytes(b"2 2\n" + b"".join(b"%b %b\n" % (w, numbers) for w in words))
    found = unlid.load_vectors(tmp_path / "a")
    assert found.words == ["дом", "я" * 49 + r"\xd1"] and found.matrix.tolist() == [[1, 2]] * 2


@pytest.mark.parametrize("name", ["vectors-1.vectors", "ngram-1.lm", "lstm-1.lm"])
@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_a_changed_byte_gives_a_result_or_an_input_error(name, tmp_path_factory, place, byte):
    content = bytearray((Path(__file__).parents[1] / "data" / "language" / name).read_bytes())
    content[int(place * len(content))] = byte
    (path := tmp_path_factory.mktemp("changed") / name).write_bytes(content)
    with suppress(unlid.InputError), np.errstate(all="ignore"):
        if name.endswith(".lm"):
            model = unlid.load_language_model(path)
            assert (
                model.score(text="pear of nile").perplexity >= 1 and model.predict("the of").words
            )
        else:
            assert len(unlid.load_vectors(path).similar("pears")) == 10
