"""An audit's figures as plain sentences."""

from collections.abc import Iterable, Sequence

from unlid.estimates import Estimate
from unlid.fairness.audit.result import Effect, Group, GroupTable, PairGap
from unlid.fairness.grouping import Key
from unlid.files.tables.spelling import labelled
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
ONE_SIDED = "The outcome is known mainly after one of the two decisions."

_SELECTED = ("got a positive decision", "got a negative decision")
_POSITIVE = ("had a positive outcome", "had a negative outcome")
# Whom each rate counts among; what it counts, and the opposite.
_SENTENCES = {
    "selection": ("", _SELECTED),
    "base": ("", _POSITIVE),
    "true_positive": ("Among people whose outcome was positive, ", _SELECTED),
    "false_positive": ("Among people whose outcome was negative, ", _SELECTED),
    "false_negative": ("Among people whose outcome was positive, ", _SELECTED[::-1]),
    "precision": ("Among people with a positive decision, ", _POSITIVE),
    "false_omission": ("Among people with a negative decision, ", _POSITIVE),
    "accuracy": ("", ("got the right decision", "got the wrong decision")),
}
DENOMINATORS = {
    "selection": ("count",),
    **dict.fromkeys(["base", "accuracy"], ("tp", "fp", "tn", "fn")),
    **dict.fromkeys(["true_positive", "false_negative"], ("tp", "fn")),
    "false_positive": ("fp", "tn"),
    "precision": ("tp", "fp"),
    "false_omission": ("fn", "tn"),
}
_SCORES = {
    "calibration": "",
    "calibration_low": " in the lower half",
    "calibration_high": " in the upper half",
}
_NAMED = 4
_SLIGHT = 0.05  # A gap below this, in a rare event, is told as a ratio.
_HIDDEN = "The figures are withheld, as they would give a small group away."


def criterion(key: str) -> str:
    return key.replace("_", " ")


def title(table: GroupTable) -> str:
    return " × ".join(table.by) + (f", for “{table.decision}”" if table.decision else "")


def label(table: GroupTable, key: Key) -> str:
    return key_label(table.by, key)


def key_label(by: Sequence[str], key: Key) -> str:
    parts = (
        f"{column} unknown" if value is None else labelled(column, value)
        for column, value in zip(by, key, strict=False)
    )
    return ", ".join(parts) or "Everyone"


def name(table: GroupTable, key: Key) -> str:
    return f"“{label(table, key)}”"


def names(table: GroupTable, groups: Sequence[Group]) -> str:
    shown = groups if len(groups) <= _NAMED + 1 else groups[:_NAMED]
    rest = [f"{len(groups) - _NAMED:,} more"] * (len(shown) < len(groups))
    return listing([*(name(table, group.group) for group in shown), *rest])


def compared(table: GroupTable) -> list[Group]:
    """The groups that the verdicts are about: not the reference, and none that is unknown."""
    return [group for group in table if group.gaps and None not in group.group]


def touched(group: Group, measure: str) -> float:
    """How many of the group's people would fare otherwise at the reference's rate."""
    difference = group.gaps[measure].difference.value
    if difference is None:
        return group.count * _SLIGHT / 2
    among = DENOMINATORS["base" if measure in _SCORES else measure]
    part = 0.5 if _SCORES.get(measure) else 1
    return abs(difference) * part * sum(getattr(group, count) or 0 for count in among)


def gap(table: GroupTable, group: Group, measure: str) -> str:
    ours, theirs = name(table, group.group), name(table, table.reference)
    if (difference := group.gaps[measure].difference.value) is None:
        what = RATES.get(measure, RATES["calibration"]).lower()
        return _of_class(table, f"{ours} and {theirs} differ in their {what}. {_HIDDEN}")
    if measure in _SCORES:
        side = "more" if difference > 0 else "less"
        return (
            f"At the same score{_SCORES[measure]}, {ours} had a positive outcome "
            f"{points(abs(difference))} points {side} often than {theirs}."
        )
    among, (event, opposite) = _SENTENCES[measure]
    own, other = (member.rates[measure].value or 0 for member in (group, table[table.reference]))
    if group.gaps[measure].verdict == "gap" and abs(difference) <= _SLIGHT:
        if own + other > 1:
            event, own, other = opposite, 1 - own, 1 - other
        if own and other:
            return _of_class(
                table,
                f"{among}{ours} {event} {ratio(own / other)} times as often as {theirs}: "
                f"{tenths(own)} against {tenths(other)}.",
            )
    return _of_class(
        table, f"{among}{tenths(own)} of {ours} {event}, against {tenths(other)} of {theirs}."
    )


def pair_gap(table: GroupTable, pair: PairGap) -> str:
    among, (event, _) = _SENTENCES[pair.measure]
    low, high = (table[key].rates[pair.measure].value for key in (pair.lower, pair.higher))
    lower, higher = name(table, pair.lower), name(table, pair.higher)
    if low is None or high is None:
        return _of_class(table, f"{among}{lower} {event} less often than {higher}. {_HIDDEN}")
    return _of_class(
        table, f"{among}{tenths(low)} of {lower} {event}, against {tenths(high)} of {higher}."
    )


def impact(table: GroupTable, group: Group, effect: Effect) -> str:
    got = f"{name(table, group.group)} {_SELECTED[effect == 'harms']}"
    best, value = name(table, table.most_favoured[effect]), group.impact[effect].ratio.value
    if value is None:
        return _of_class(table, f"{got} less often than {best}. {_HIDDEN}")
    return _of_class(table, f"{got} {ratio(value)} times as often as {best}.")


def too_few(table: GroupTable, group: Group, measure: str) -> str:
    who = name(table, group.group)
    if group.withheld or not group.gaps or not group.gaps[measure].needed:
        return f"{who} has too few people to judge."
    what = RATES.get(measure, RATES["calibration"]).lower()
    return f"{who} has too few people to judge its {what}. It {_shortfall(table, group, [measure])}"


def _of_class(table: GroupTable, sentence: str) -> str:
    return f"Taking “{table.decision}” as positive: {sentence}" if table.decision else sentence


def ratio(value: float | None) -> str:
    """A ratio just below four fifths must not be rounded up to it."""
    if value is None:
        return "–"
    return f"{min(value, 0.799):.3f}" if 0.795 <= value < 0.8 - 1e-12 else f"{value:,.2f}"


def verdict(table: GroupTable, measures: Sequence[str], tolerance: float) -> str:
    """One criterion: the widest gap, then the groups that are near one, pass, or are too few."""
    left = sorted(compared(table), key=lambda group: -group.count)

    def taken(verdict: str) -> list[Group]:
        found = [group for group in left if _having(group, measures, verdict)]
        left[:] = [group for group in left if not _having(group, measures, verdict)]
        return found

    sentences = [
        f"{pair_gap(table, pair)} Against the reference:"
        for pair in table.pairs
        if pair.measure in measures
    ][:1]
    for kind, others in (("gap", "There is also a gap"), ("borderline", "It is near it too")):
        pairs = [(group, key) for group in taken(kind) for key in _having(group, measures, kind)]
        if pairs:
            group, measure = max(pairs, key=lambda pair: touched(*pair))
            sentences += [gap(table, group, measure), _size(group.gaps[measure].difference)]
            sentences += ["That is beyond chance, and near the tolerance."] * (kind != "gap")
            if rest := [*{other.group: other for other, _ in pairs if other is not group}.values()]:
                sentences.append(f"{others} for {names(table, rest)}.")
    few, unknowable = taken("too few"), taken("withheld")
    if left:
        sentences.append(f"No gap {beyond(tolerance)} for {names(table, left)}.")
    if few:
        sentences.append(f"Too few to tell for {names(table, few)}.")
        if any(few[0].gaps[key].needed for key in measures):
            first = "It" if len(few) == 1 else name(table, few[0].group)
            sentences.append(f"{first} {_shortfall(table, few[0], measures)}")
    return " ".join(filter(None, [*sentences, ONE_SIDED * bool(unknowable)]))


def _having(group: Group, measures: Iterable[str], verdict: str) -> list[str]:
    return [measure for measure in measures if group.gaps[measure].verdict == verdict]


def beyond(tolerance: float) -> str:
    return f"beyond {in_points(tolerance)}"


def in_points(tolerance: float) -> str:
    return f"{points(tolerance).removesuffix('.0')} point{'s' * (tolerance != 0.01)}"


def _shortfall(table: GroupTable, group: Group, measures: Sequence[str]) -> str:
    widest = max((group.gaps[measure] for measure in measures), key=lambda gap: gap.needed or 0)
    needed = widest.needed or 0
    both = " in it and in the reference" * (table[table.reference].count < needed)
    seen = (
        ""
        if widest.difference.value is None
        else f"differs by {_difference(widest.difference)} and "
    )
    return f"{seen}has {group.count:,} people; it would take about {needed:,}{both}."


def _size(estimate: Estimate) -> str:
    return "" if estimate.value is None else f"The difference is {_difference(estimate)}."


def _difference(estimate: Estimate) -> str:
    return worded(estimate, signed_points, " points")
