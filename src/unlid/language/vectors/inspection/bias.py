"""What word vectors associate with whom."""

from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError, checked_seed, whole_number
from unlid.files.tables.arguments import several
from unlid.files.tables.part import quoted
from unlid.language.vectors.embeddings import Embeddings, unit
from unlid.language.vectors.inspection.bias_result import Bias, Leaning
from unlid.language.vectors.inspection.lists import is_file, word_list, word_pairs
from unlid.language.vectors.inspection.nearest import highest
from unlid.language.vectors.inspection.weat import FEWEST, WordSet, associate, built_in

MAX_LISTED = 2000

_COMMON = 20_000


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
    seed, known = checked_seed(seed), built_in()
    if among is not None and direction is None:
        raise InputError("`among` lists the words to place along a `direction`. Give that too.")
    is_own = targets is not None or attributes is not None
    names = [*map(_test_name, several(test))] or ([] if is_own or direction else [*known])
    tests = [associate(vectors, each, known[each], seed) for each in names]
    given = [among]
    if is_own:
        lists = (*_two_lists(targets, "targets"), *_two_lists(attributes, "attributes"))
        tests.append(own := associate(vectors, "your lists", lists, seed))
        given += [*targets, *attributes]
        for each in (*own.targets, *own.attributes):
            if len(each.words) < FEWEST:
                raise InputError(
                    f"A list needs {FEWEST} words with vectors. There are none for "
                    f"{quoted(each.missing) or 'a second'}."
                )
    leaning = (
        None
        if direction is None
        else _lean(vectors, direction, among, whole_number("top", top, 1, MAX_LISTED))
    )
    result = Bias(vectors.name, seed, tuple(tests), leaning)
    result.protect(*vectors.inputs, *(Path(each) for each in [*given, direction] if is_file(each)))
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
    found = []
    for key in given:
        words = word_list(given[key] if isinstance(given, dict) else key)
        if len(words) > MAX_LISTED:
            raise InputError(f"A list of `{option}` has over {MAX_LISTED:,} words. Give fewer.")
        name = (
            Path(key).stem
            if is_file(key)
            else f"“{', '.join(words[:2])}{', …' * (len(words) > 2)}”"
        )
        found.append(WordSet(str(key) if isinstance(given, dict) else name, tuple(words)))
    if shared := set(found[0].words) & set(found[1].words):
        raise InputError(f"“{min(shared)}” is in both lists of `{option}`. Keep it in one.")
    return found


def _lean(vectors: Embeddings, direction: Any, among: Any, top: int) -> Leaning:
    pairs = word_pairs(direction, "direction")
    axis = unit(
        sum(
            (unit(vectors[a]) - unit(vectors[b]) for a, b in pairs),
            np.zeros(vectors.dim, np.float32),
        )
    )
    own = {vectors.find(word) for pair in pairs for word in pair}
    if among is None:
        words = [
            w for at, w in enumerate(vectors.words[:_COMMON]) if at not in own and w[:1].isalpha()
        ]
    else:
        words = word_list(among)
    known = {word: row for word in words if (row := vectors.get(word)) is not None}
    if not known or not pairs:
        raise InputError("None of the words to place has a vector.")
    cosines, names = unit(np.array([*known.values()])) @ axis, [*known]
    first, second = (
        tuple(
            (names[at], float(cosines[at]))
            for at in highest(sign * cosines, top)
            if sign * cosines[at] > 0
        )
        for sign in (1, -1)
    )
    return Leaning(pairs[0], tuple(pairs), first, second, tuple(w for w in words if w not in known))
