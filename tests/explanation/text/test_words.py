import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unlid
from tests.planted_text import scored
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.texts import joined, sides

PIECES = [
    *"ab .,'-(\n\t",
    "é",
    "e\u0301",
    "👩‍👩‍👧",
    "שלום",
    "很",
    "ก้",
    "<b>",
    "\u200f",
    "3",
    "\r\n",
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip)
inputs = texts | st.tuples(texts, texts)


def words_of(text):
    return Words.of(text, sides(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It isn’t well-made...", "It|isn’t|well-made|..."),
        ("it 's 'great' at 3.5/10", "it|'s|'|great|'|at|3.5|/|10"),
        ("cafe\u0301 👩‍👩‍👧🇫🇷!", "cafe\u0301|👩‍👩‍👧|🇫🇷|!"),
        ("سيّئ جدًا، नहीं", "سيّئ|جدًا|،|नहीं"),
        ("很好的film。", "很|好|的|film|。"),
    ],
)
def test_words(text, expected):
    assert "|".join(words_of(text).strings) == expected


def test_a_spaceless_word_is_what_the_tokenizer_joins():
    tokens = np.array([[0, 0], [0, 2], [2, 3], [3, 5], [5, 7], [0, 0]])
    assert Words.of("电影很film", [(0, 7)], tokens).strings == ["电影", "很", "film"]


def test_sentences_are_found_after_accents_and_abbreviations():
    words = words_of("Très 😀 bien, Dr. Smith. 很好。Next one? Yes")
    assert np.array(words.strings)[words.sentence_starts].tolist() == ["Très", "很", "Next", "Yes"]


@pytest.mark.parametrize(
    ("text", "gone", "expected"),
    [
        ("a dull, slow film", "dull", "a, slow film"),
        ("well,done", ",", "well done"),
        ("a (dull) film", "(", "a dull) film"),
        ("one.\n\nTwo three", "Two", "one.\n\nthree"),
        ("很不好", "不", "很好"),
    ],
)
def test_removal_leaves_a_natural_text(text, gone, expected):
    words = words_of(text)
    assert Variants(words).variant(np.array(words.strings) != gone) == expected


@given(inputs, st.sampled_from(["", "[MASK]"]), st.randoms())
def test_a_variant_holds_the_kept_words_where_it_says(text, fill, random):
    words = words_of(text)
    assert "".join(words.strings) == "".join(joined(text).split())
    kept = np.array([random.random() < 0.6 for _ in words.strings])
    variants = Variants(words, [fill] * len(words))
    variant = joined(variants.variant(kept))
    left = [each if keep else fill for each, keep in zip(words.strings, kept, strict=True)]
    assert "".join(variant.split()) == "".join(left)
    found = [variant[start:end] for start, end in variants.spans(kept)]
    assert found == [each for each, keep in zip(words.strings, kept, strict=True) if keep]


@given(texts, st.none() | texts, st.sampled_from(["words", "phrases", "sentences"]))
def test_the_report_shows_any_text_as_it_was_typed(text, pair, features):
    model = scored(lambda words: len(words) % 3 - 1)
    result = unlid.explain(
        text=text, pair=pair, model=lambda rows: model(map(joined, rows)), features=features
    )
    typed = [text] if pair is None else [text, pair]
    passages = result.report().sections[0].blocks[0].passages[: len(typed)]
    assert ["".join(run.text for run in each.runs) for each in passages] == typed
