"""Texts on which a model is checked."""

from collections.abc import Iterator, Sequence

from unlid.files.texts import Text, joined

_MOST_WORDS = 12  # More spare more honest models a question, and may each be paid for.
_UNLIKE = (
    "",
    "Wonderful, excellent work: I love it, thank you!",
    "Terrible, awful and dull. I hate it, you idiot.",
    "The team won the final match of the season.",
    "Shares fell as the bank raised its prices.",
    "The president and the army met about the war.",
    "My password fails and the software crashes.",
    "Where is my order? I want a refund.",
    "The doctor said that the patient has a fever.",
    "It is not so, and nobody ever did.",
)


def unlike_texts(texts: Sequence[Text]) -> Iterator[Text]:
    """Texts that may have other answers than the first: the rest, set ones, and parts of it."""
    first, *rest = texts
    words = joined(first).split()
    longest = sorted(dict.fromkeys(words), key=len, reverse=True)[:_MOST_WORDS]
    cuts = [len(words) * third // 3 for third in (1, 2)]
    parts = [" ".join(part) for cut in cuts for part in (words[:cut], words[cut:])]
    yield from rest
    for text in dict.fromkeys((*_UNLIKE, *longest, *parts)):
        yield text if isinstance(first, str) else (first[0], text)
