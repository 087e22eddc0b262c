"""The first screen of an audit: what was found, and what was audited."""

from unlid.fairness.audit import rates
from unlid.fairness.audit.gaps import is_unjudged
from unlid.fairness.audit.impact import is_large
from unlid.fairness.audit.result import Audit, Effect, Group, GroupTable, Verdict
from unlid.fairness.audit.view import why, wording
from unlid.files.tables.bands import written
from unlid.files.tables.direction import beyond
from unlid.files.tables.part import quoted
from unlid.report.numbers import listing, tenths, whole_percent

_TELLING = ("equalized_odds", "demographic_parity", "predictive_parity", "calibration")
_CROSSED = 0.5  # What a person counts for in an intersection, whose gap is harder to take in.
_MANY_UNKNOWN = 0.25  # The share of the people from which the unknown qualify an all-clear.
_ENOUGH = 0.25  # Of a group's widest gap, which a more telling criterion needs to be named instead.


def criteria(audit: Audit) -> dict[str, tuple[str, ...]]:
    return rates.criteria(
        outcomes=audit.settings.outcome is not None, scores=audit.score_bands is not None
    )


def finding(audit: Audit) -> str:
    because = [] if audit.doubt else why.for_headline(audit, _widest(audit, "gap"))
    return " ".join([_verdict(audit), *because])


def _verdict(audit: Audit) -> str:
    """The sure gap that touches most people; or else whatever keeps this from an all-clear."""
    if audit.doubt:
        return audit.doubt
    if found := _widest(audit, "gap"):
        return wording.gap(*found)
    if pairs := [wording.pair_gap(table, pair) for table in audit.tables for pair in table.pairs]:
        return pairs[0]
    breaches = _breaches(audit)
    if sure := [found for found in breaches if found[1].impact[found[2]].surely]:
        return wording.impact(*sure[0])
    if failed := [gate for gate in audit.gates if gate.failed]:
        return f"The rule “{failed[0].rule}” fails. {failed[0].reason}"
    tolerance = audit.settings.tolerance
    if found := _widest(audit, "borderline"):
        return (
            f"{wording.gap(*found)} The difference is beyond chance, and close to the tolerance of "
            f"{wording.in_points(tolerance)}."
        )
    if breaches and audit.settings.effect:
        return f"{wording.impact(*breaches[0])} That is below four fifths, but may be chance."
    return " ".join([_no_gap(audit), *_unknown_differ(audit)[:1]])


def _unknown_differ(audit: Audit) -> list[str]:
    """They may be the very people to compare with, as where a blank means no disability."""
    return [
        f"But “{table.by[0]}” is unknown for {whole_percent(group.count / audit.count)} of the "
        f"people, who differ. {wording.gap(table, group, 'selection')}"
        for table in audit.tables
        for group in table
        if group.group == (None,)
        and group.count >= _MANY_UNKNOWN * audit.count
        and group.gaps["selection"].verdict == "gap"
    ]


def _no_gap(audit: Audit) -> str:
    limit = wording.beyond(audit.settings.tolerance)
    measures = {key for keys in criteria(audit).values() for key in keys}
    verdicts = {
        group.gaps[key].verdict
        for table in audit.tables
        for group in wording.compared(table)
        for key in measures
    }
    if verdicts == {"no gap"}:
        return f"There is no gap {limit} between any group and its reference."
    if verdicts == {"no gap", "withheld"}:
        return (
            f"There is no gap {limit} in what can be measured, but the error rates cannot be known."
        )
    open_gaps = [
        group.gaps[key].difference
        for table in audit.tables
        for group in wording.compared(table)
        for key in measures
        if group.gaps[key].verdict == "too few"
    ]
    tolerance = audit.settings.tolerance
    if open_gaps and all(gap.is_above(-tolerance) and gap.is_below(tolerance) for gap in open_gaps):
        return (
            f"There is no gap {limit}, but the events are too rare to tell whether one group has "
            "them several times as often."
        )
    is_blind = "no gap" not in verdicts and all(
        is_unjudged(table, group, key, audit.settings.tolerance)
        for table in audit.tables
        for group in wording.compared(table)
        for key in measures
    )
    if is_blind:
        return f"This cannot be judged: there are too few people to find or rule out a gap {limit}."
    return f"No gap was found, but there are too few people to rule out one {limit}."


def _widest(audit: Audit, verdict: Verdict) -> tuple[GroupTable, Group, str] | None:
    """The group with most people touched, and its gap in errors before any other."""
    measures = [key for name in _TELLING for key in criteria(audit).get(name, ())]
    found = [
        (table, group, touched)
        for table in audit.tables
        for group in wording.compared(table)
        if (
            touched := {
                key: wording.touched(group, key)
                for key in measures
                if group.gaps[key].verdict == verdict
            }
        )
    ]
    if not found:
        return None
    table, group, touched = max(
        found, key=lambda entry: max(entry[2].values()) * _CROSSED ** (len(entry[0].by) - 1)
    )
    enough = {key: size for key, size in touched.items() if size >= _ENOUGH * max(touched.values())}
    leading = next(
        keys for name in _TELLING if (keys := enough.keys() & criteria(audit).get(name, ()))
    )
    return table, group, max(sorted(leading), key=enough.__getitem__)


def summary(audit: Audit) -> list[str]:
    sentences = [rule(audit)]
    if not (_widest(audit, "gap") or _widest(audit, "borderline")):
        sentences += _open_question(audit)
    for table, group, effect in {found[2]: found for found in reversed(_breaches(audit))}.values():
        impact = group.impact[effect]
        if impact.ratio.value is None or not (impact.surely or audit.settings.effect):
            continue
        given = "The" if audit.settings.effect else f"If a positive decision {effect}, the"
        chance = "" if impact.ratio.is_below(0.8) else ", though the true ratio may not be"
        sentences.append(
            f"{given} impact ratio of {wording.name(table, group.group)} is "
            f"{wording.ratio(impact.ratio.value)}, against "
            f"{wording.name(table, table.most_favoured[effect])}, which is below four "
            f"fifths{chance}."
        )
    sentences += why.for_summary(audit, finding(audit))
    if unequal := [
        wording.title(table) for table in audit.tables if table.impossibility and not table.decision
    ]:
        sentences.append(f"Base rates differ by {listing(unequal)}, so the criteria conflict.")
    if audit.slices:
        worst = audit.slices[0]
        sentences.append(
            f"Where {listing(worst.conditions)}, {tenths(worst.error.value)} of the decisions are "
            f"wrong, against {tenths(worst.error_elsewhere.value)} elsewhere."
        )
    return sentences


def _open_question(audit: Audit) -> list[str]:
    """The wide difference that touches most people, where none is sure."""
    if not (found := _widest(audit, "too few")):
        return []
    table, group, measure = found
    gap = group.gaps[measure]
    is_wide = abs(gap.difference.value or 0) > audit.settings.tolerance
    if not is_wide and 0.8 <= (gap.ratio.value or 1) <= 1.25:
        return []
    return [f"{wording.gap(table, group, measure)} That may be chance."]


def rule(audit: Audit) -> str:
    settings, everyone = audit.settings, audit.tables[0].overall
    if audit.tables[0].decision:
        classes = f"each class of “{settings.decision}”"
        return f"Of {audit.count:,} people, {classes} is set against the rest."
    if settings.meaning:
        decision = settings.meaning
    elif settings.decision:
        decision = f"“{settings.decision}” is {quoted(settings.positive_decisions) or 'yes'}"
    elif settings.threshold is not None:
        decision = (
            f"“{settings.score}” is {written(settings.threshold)} {beyond(settings.direction)}"
        )
    else:
        side = "above" if settings.direction == "higher" else "below"
        decision = f"“{settings.score}” is {side} its median of {written(settings.median or 0)}"
    effect = f", which {settings.effect} them" if settings.effect else ""
    sentences = [
        f"There are {audit.count:,} people. A decision is positive where {decision}."
        if everyone.withheld
        else f"Of {everyone.count:,} people, {tenths(everyone.rates['selection'].value)} got a "
        f"positive decision ({decision}){effect}."
    ]
    if settings.decision and settings.score and not settings.meaning:
        sentences.append(f"A {settings.direction} “{settings.score}” counts as more positive.")
    if settings.outcome:
        positive = quoted(settings.positive_outcomes) or "yes"
        sentences.append(f"An outcome is positive where “{settings.outcome}” is {positive}.")
    return " ".join(sentences)


def _breaches(audit: Audit) -> list[tuple[GroupTable, Group, Effect]]:
    """Of the four-fifths rule: by one attribute first, and those that touch most people first."""
    found = [
        (table, group, effect)
        for table in audit.tables
        for group in table
        for effect, impact in group.impact.items()
        if impact.surely or (impact.below and is_large(table, group))
    ]

    def order(entry: tuple[GroupTable, Group, Effect]) -> tuple[int, float]:
        table, group, effect = entry
        return len(table.by), group.count * ((group.impact[effect].ratio.value or 0) - 1)

    return sorted(found, key=order)
