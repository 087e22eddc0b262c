"""From a study's answers to its shortcuts: choose on some photos, test on others, and rank."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from unlid import progress
from unlid.estimates import ALPHA, Floats, Integers, proportion
from unlid.explanation.study.result import LEAST_FLIPS, Shortcut, ShortcutSearch, Trial
from unlid.explanation.study.shortcuts.candidates import (
    Measures,
    auc,
    choose,
    draw_sample,
)
from unlid.explanation.study.shortcuts.properties import PROPERTIES
from unlid.explanation.study.shortcuts.trials import Direction, Trials, measure, measure_tiles

_CANDIDATES = 8
_FIRST_ROUND = 10  # Photos each way. A candidate that flips under two of them is not tried further.
_SIDE_EFFECT = 0.5  # Of a property's gap. If a stronger shortcut's move closes this, it follows.

Pair = tuple[Direction, Direction]  # Removing, and adding.


def find_shortcuts(trials: Trials, answers: Integers, shown: Sequence[int] = ()) -> ShortcutSearch:
    """The cost is bounded, and the result depends only on the photos' content and the model."""
    sample = draw_sample([item.key for item in trials.items], answers, shown)
    progress.step("Looking for shortcuts")
    photos = ((at, trials.photo(at)) for at in (*sample.choosing, *sample.testing))
    measured, tiles = {}, {}
    for at, photo in photos:
        if photo:
            measured[at], tiles[at] = measure(photo), measure_tiles(photo)
    chosen = choose(sample, answers, measured, tiles)
    # Blur shows only where there are edges, so on a smooth ground it is local too.
    tried = [c for c in chosen if c.extent != "local" or c.property.name == "sharpness"]
    pairs = [(Direction(c, False), Direction(c, True)) for c in tried[:_CANDIDATES]]
    _run(trials, pairs, slice(_FIRST_ROUND))
    promising = [pair for pair in pairs if sum(o.flips for d in pair for o in d.outcomes) > 1]
    _run(trials, promising, slice(_FIRST_ROUND, None))

    tested = {p: _shortcut(p, trials, measured) for p in pairs if all(d.outcomes for d in p)}
    passed = [
        pair
        for pair, found in tested.items()
        if _p_value(pair) * len(pairs) < ALPHA and _works(pair, found, measured)
    ]
    plain = [tested[pair] for pair in passed]
    tested = {pair: found for pair, found in tested.items() if not _is_needless(found, plain)}
    passed = [pair for pair in passed if pair in tested]
    gaps = {pair: _gaps(pair, measured) for pair in passed}
    passed.sort(key=lambda pair: _rank(tested[pair], *gaps[pair]))
    shortcuts = []
    for rank, pair in enumerate(passed):
        place, found = PROPERTIES.index(pair[0].candidate.property), tested[pair]
        causes = (
            tested[other].name
            for other in passed[:rank]
            if gaps[other][1][place] < _SIDE_EFFECT * gaps[other][0][place]
        )
        shortcuts.append(replace(found, follows=next((c for c in causes if c != found.name), None)))
    failed = [pair for pair in tested if pair not in passed]
    correlates = tuple(tested[pair] for pair in failed if pair[0].candidate.extent != "local")
    named = {found.name for found in (*shortcuts, *correlates)}
    local = dict.fromkeys(c.property.name for c in chosen if c.extent == "local")
    return ShortcutSearch(
        tuple(shortcuts),
        correlates,
        len(measured),
        tuple(name for name in local if name not in named),
    )


def _run(trials: Trials, pairs: Sequence[Pair], part: slice) -> None:
    wanted: dict[int, list[Direction]] = {}
    for direction in (direction for pair in pairs for direction in pair):
        for place in direction.places[part]:
            wanted.setdefault(place, []).append(direction)
    meter = progress.Meter("Testing shortcuts", len(wanted))
    for place, directions in wanted.items():
        trials.run(place, directions)
        meter.advance(1)


def _p_value(pair: Pair) -> float:
    """McNemar's exact test, one-sided, of the moves' flips against the harmless change's."""
    unlike = [o.flips for direction in pair for o in direction.outcomes if o.flips != o.harmless]
    return float(bdtrc(sum(unlike) - 1, len(unlike), 0.5))


def _works(pair: Pair, found: Shortcut, measured: Measures) -> bool:
    """Each way that it can be moved. A move that flips one way only may just hide the real cue."""
    if pair[0].candidate.extent != "whole":
        return found.is_two_way
    trials = zip(pair, (found.removing, found.adding), strict=True)
    failed = [direction for direction, trial in trials if not trial.works]
    return len(failed) < len(pair) and all(_is_impossible(way, measured) for way in failed)


def _is_needless(found: Shortcut, passed: Sequence[Shortcut]) -> bool:
    """The black level moves brightness and contrast at once. One of them alone may do as well."""
    return found.name == "black level" and any(
        other.name in ("brightness", "contrast")
        and other.is_two_way
        and other.excess > found.excess - LEAST_FLIPS
        for other in passed
    )


def _is_impossible(direction: Direction, measured: Measures) -> bool:
    """No edit undoes blur, noise or compression, or gives a grey photo its colours back."""
    candidate = direction.candidate
    levels = candidate.measures(measured)[direction.is_adding] @ candidate.axis
    return candidate.property.is_lost(float(np.median(levels)), direction.sign)


def _shortcut(pair: Pair, trials: Trials, measured: Measures) -> Shortcut:
    candidate = pair[0].candidate
    prop = candidate.property
    words = prop.wording(*candidate.typical(measured), candidate.is_higher)
    removing, adding = _trial(pair[0], words.removing), _trial(pair[1], words.adding)
    return Shortcut(
        prop.name,
        trials.labels[candidate.answer],
        words.quality,
        (removing if removing.works or removing.excess >= adding.excess else adding).flips,
        removing,
        adding,
        share=candidate.share,
    )


def _trial(direction: Direction, edit: str) -> Trial:
    _, flips, harmless, _ = zip(*direction.outcomes, strict=True)
    moved, control = (proportion(sum(flags), len(flags)) for flags in (flips, harmless))
    return Trial(edit, len(flips), moved, control, tuple(direction.examples))


def _gaps(pair: Pair, measured: Measures) -> tuple[Floats, Floats]:
    """How far each property sets the two sides apart, from 0 to 1, before and after the move.

    Blur also lowers noise and contrast. Blurring the sharp side closes all three gaps, whereas
    denoising it closes one, and that tells the cause from its side effects.
    """
    gaps = np.zeros((3, len(PROPERTIES)))
    for place, prop in enumerate(PROPERTIES):
        own, others = (np.array([measured[o.place][place] for o in d.outcomes]) for d in pair)
        removed, added = (np.array([o.measures[place] for o in d.outcomes]) for d in pair)
        axis = prop.axis(own, others)
        sides = (own, others), (removed, others), (own, added)
        gaps[:, place] = [abs(2 * auc(a @ axis, b @ axis) - 1) for a, b in sides]
    return gaps[0], min(gaps[1:], key=lambda left: left @ left)


def _rank(found: Shortcut, before: Floats, after: Floats) -> tuple[bool, bool, float]:
    """Two-way shortcuts come first, and a tail comes after whole classes.

    Then the flips of both directions count, weighted by the gaps closed. Its own gap counts twice.
    """
    own = before[[prop.name for prop in PROPERTIES].index(found.name)]
    closed = max(0.0, before @ before - after @ after) + own**2
    merit = float(closed * found.excess)
    return not found.is_two_way, found.share < 1, -merit
