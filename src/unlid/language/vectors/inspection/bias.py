"""Bias in word vectors: association tests (WEAT), and projections onto a direction."""

from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError, checked_int, checked_seed
from unlid.files.tables.arguments import several
from unlid.files.tables.part import quoted
from unlid.language.vectors.embeddings import Embeddings, normalize
from unlid.language.vectors.inspection.bias_result import Bias, Projection
from unlid.language.vectors.inspection.lists import is_file, word_list, word_pairs
from unlid.language.vectors.inspection.nearest import top_indices
from unlid.language.vectors.inspection.weat import MIN_WORDS, WordSet, built_in, run_weat

MAX_LISTED = 2000

# The most frequent words. With more, rare and noisy ones fill the extremes.
_DEFAULT_CANDIDATES = 20_000


def bias(
    vectors: Embeddings,
    test: Any,
    targets: Any,
    attributes: Any,
    direction: Any,
    among: Any,
    top: int,
    seed: int,
) -> Bias:
    seed, built_in_tests = checked_seed(seed), built_in()
    if among is not None and direction is None:
        raise InputError("`among` lists the words to place along a `direction`. Give that too.")
    is_custom = targets is not None or attributes is not None
    names = [*map(_test_name, several(test))] or (
        [] if is_custom or direction else [*built_in_tests]
    )
    tests = [run_weat(vectors, name, built_in_tests[name], seed) for name in names]
    given = [among]
    if is_custom:
        lists = (*_two_lists(targets, "targets"), *_two_lists(attributes, "attributes"))
        tests.append(custom := run_weat(vectors, "your lists", lists, seed))
        given += [*targets, *attributes]
        for word_set in (*custom.targets, *custom.attributes):
            if len(word_set.words) < MIN_WORDS:
                raise InputError(
                    f"A list needs {MIN_WORDS} words with vectors. There are none for "
                    f"{quoted(word_set.missing) or 'a second'}."
                )
    leaning = (
        None
        if direction is None
        else _project(vectors, direction, among, checked_int("top", top, 1, MAX_LISTED))
    )
    result = Bias(vectors.name, seed, tuple(tests), leaning)
    result.protect(
        *vectors.inputs, *(Path(source) for source in [*given, direction] if is_file(source))
    )
    return result


def _test_name(given: str) -> str:
    names = [*built_in()]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if (name := by_number.get(given, given.lower())) not in names:
        raise InputError(
            f"There is no test {given!r}. Give 1 to 10, or one of: {', '.join(names)}."
        )
    return name


def _two_lists(given: Any, option: str) -> list[WordSet]:
    if not isinstance(given, list | tuple | dict) or len(given) != 2:
        raise InputError(f"Give two lists as `{option}`, each as words with commas or as a file.")
    word_sets = []
    for key in given:
        words = word_list(given[key] if isinstance(given, dict) else key)
        if len(words) > MAX_LISTED:
            raise InputError(f"A list of `{option}` has over {MAX_LISTED:,} words. Give fewer.")
        name = (
            Path(key).stem
            if is_file(key)
            else f"“{', '.join(words[:2])}{', …' * (len(words) > 2)}”"
        )
        word_sets.append(WordSet(str(key) if isinstance(given, dict) else name, tuple(words)))
    if shared := set(word_sets[0].words) & set(word_sets[1].words):
        raise InputError(f"“{min(shared)}” is in both lists of `{option}`. Keep it in one.")
    return word_sets


def _project(vectors: Embeddings, direction: Any, among: Any, top: int) -> Projection:
    """Project words onto the mean difference of the pairs, and keep the `top` at each end."""
    pairs = word_pairs(direction, "direction")
    axis = normalize(
        sum(
            (normalize(vectors[a]) - normalize(vectors[b]) for a, b in pairs),
            np.zeros(vectors.dim, np.float32),
        )
    )
    pair_rows = {vectors.find(word) for pair in pairs for word in pair}
    if among is None:
        words = [
            word
            for index, word in enumerate(vectors.words[:_DEFAULT_CANDIDATES])
            if index not in pair_rows and word[:1].isalpha()
        ]
    else:
        words = word_list(among)
    known = {word: row for word in words if (row := vectors.get(word)) is not None}
    if not known or not pairs:
        raise InputError("None of the words to place has a vector.")
    cosines, names = normalize(np.array([*known.values()])) @ axis, [*known]
    first, second = (
        tuple(
            (names[index], float(cosines[index]))
            for index in top_indices(sign * cosines, top)
            if sign * cosines[index] > 0
        )
        for sign in (1, -1)
    )
    return Projection(
        pairs[0], tuple(pairs), first, second, tuple(word for word in words if word not in known)
    )
