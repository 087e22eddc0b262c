"""An audit's figures as plain sentences."""

from collections.abc import Iterable, Sequence

from unlid.estimates import Estimate
from unlid.fairness.audit.result import Effect, Group, GroupTable, Key
from unlid.files.tables.spelling import folded, truth
from unlid.report.numbers import listing, points, signed_points, tenths
from unlid.report.ranges import worded

RATES = {
    "selection": "Selection rate",
    "base": "Base rate",
    "true_positive": "True positive rate",
    "false_positive": "False positive rate",
    "false_negative": "False negative rate",
    "precision": "Precision",
    "false_omission": "False omission rate",
    "accuracy": "Accuracy",
    "calibration": "Outcomes at equal scores",
}
# Whom each rate counts among, and what it counts.
_SENTENCES = {
    "selection": ("", "got a positive decision"),
    "base": ("", "had a positive outcome"),
    "true_positive": ("Among people whose outcome was positive, ", "got a positive decision"),
    "false_positive": ("Among people whose outcome was negative, ", "got a positive decision"),
    "false_negative": ("Among people whose outcome was positive, ", "got a negative decision"),
    "precision": ("Among people with a positive decision, ", "had a positive outcome"),
    "false_omission": ("Among people with a negative decision, ", "had a positive outcome"),
    "accuracy": ("", "got the right decision"),
}
_SCORES = {
    "calibration": "",
    "calibration_low": " in the lower half",
    "calibration_high": " in the upper half",
}
_NAMED = 4


def criterion(key: str) -> str:
    return key.replace("_", " ")


def title(table: GroupTable) -> str:
    return " × ".join(table.by) + (f", for “{table.decision}”" if table.decision else "")


def label(table: GroupTable, key: Key) -> str:
    return key_label(table.by, key)


def key_label(by: Sequence[str], key: Key) -> str:
    """A value that says nothing by itself, such as 1 or "under 25", comes with its attribute."""

    def part(attribute: str, value: str | None) -> str:
        if value is None:
            return f"{attribute} missing"
        is_bare = len(value) < 3 or truth(folded(value)) is not None or any(map(str.isdigit, value))
        return f"{attribute} {value}" if is_bare else value

    return ", ".join(map(part, by, key)) if key else "Everyone"


def name(table: GroupTable, key: Key) -> str:
    return f"“{label(table, key)}”"


def names(table: GroupTable, groups: Sequence[Group]) -> str:
    shown = groups if len(groups) <= _NAMED + 1 else groups[:_NAMED]
    rest = [f"{len(groups) - _NAMED:,} more"] * (len(shown) < len(groups))
    return listing([*(name(table, each.group) for each in shown), *rest])


def by_sureness(table: GroupTable, measures: Iterable[str]) -> list[tuple[Group, str]]:
    """Known groups first. A large gap among a few people comes after a clear one among many."""
    pairs = [(group, each) for each in measures for group in table if group.gaps]
    return sorted(
        pairs, key=lambda pair: (None in pair[0].group, -pair[0].gaps[pair[1]].difference.sureness)
    )


def gap(table: GroupTable, group: Group, measure: str) -> str:
    ours, theirs = name(table, group.group), name(table, table.reference)
    if measure in _SCORES:
        difference = group.gaps[measure].difference.value or 0
        side = "more" if difference > 0 else "less"
        return (
            f"At the same score{_SCORES[measure]}, {ours} had a positive outcome "
            f"{points(abs(difference))} points {side} often than {theirs}."
        )
    among, event = _SENTENCES[measure]
    own, other = (tenths(each.rates[measure].value) for each in (group, table[table.reference]))
    return _of_class(table, f"{among}{own} of {ours} {event}, against {other} of {theirs}.")


def impact(table: GroupTable, group: Group, effect: Effect) -> str:
    kind = "positive" if effect == "helps" else "negative"
    times = ratio(group.impact[effect].ratio.value)
    return _of_class(
        table,
        f"{name(table, group.group)} got a {kind} decision {times} "
        f"times as often as {name(table, table.most_favoured[effect])}.",
    )


def _of_class(table: GroupTable, sentence: str) -> str:
    return f"Taking “{table.decision}” as positive: {sentence}" if table.decision else sentence


def ratio(value: float | None) -> str:
    """A ratio just below four fifths must not be rounded up to it."""
    if value is None:
        return "–"
    return f"{min(value, 0.799):.3f}" if 0.795 <= value < 0.8 - 1e-12 else f"{value:,.2f}"


def verdict(table: GroupTable, measures: Sequence[str], tolerance: float) -> str:
    """One criterion: the surest gap, then the groups that pass, and those that are too few."""
    gaps = [pair for pair in by_sureness(table, measures) if pair[0].gaps[pair[1]].verdict == "gap"]
    differing = {group.group: group for group, _ in gaps}
    others = [each for each in table if each.gaps and each.group not in differing]
    others.sort(key=lambda each: -each.count)
    passing = [each for each in others if not any(each.gaps[key].needed for key in measures)]
    few = [each for each in others if any(each.gaps[key].needed for key in measures)]
    sentences = []
    if gaps:
        group, measure = gaps[0]
        size = _difference(group.gaps[measure].difference)
        sentences.append(f"{gap(table, group, measure)} The difference is {size}.")
    if len(differing) > 1:
        sentences.append(f"There is also a gap for {names(table, list(differing.values())[1:])}.")
    if passing:
        sentences.append(f"No gap {beyond(tolerance)} for {names(table, passing)}.")
    if few:
        first = "It" if len(few) == 1 else name(table, few[0].group)
        sentences.append(f"Too few to tell for {names(table, few)}.")
        sentences.append(f"{first} {_shortfall(table, few[0], measures)}")
    return " ".join(sentences)


def beyond(tolerance: float) -> str:
    return f"beyond {points(tolerance).removesuffix('.0')} points"


def _shortfall(table: GroupTable, group: Group, measures: Sequence[str]) -> str:
    widest = max((group.gaps[each] for each in measures), key=lambda each: each.needed or 0)
    needed = widest.needed or 0
    both = " in it and in the reference" * (table[table.reference].count < needed)
    seen = (
        ""
        if widest.difference.value is None
        else f"differs by {_difference(widest.difference)} and "
    )
    return f"{seen}has {group.count:,} people; it would take about {needed:,}{both}."


def _difference(estimate: Estimate) -> str:
    return worded(estimate, signed_points, " points")
