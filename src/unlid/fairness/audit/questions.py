"""What an audit asks its user, because a guess would decide the finding."""

import numpy as np

from unlid.estimates import Estimate, Integers, Proportion, adjusted, critical_value, tally
from unlid.fairness.audit import gaps
from unlid.fairness.audit.counts import Counts
from unlid.fairness.audit.impact import FOUR_FIFTHS, large_groups
from unlid.fairness.audit.result import Effect
from unlid.fairness.audit.roles import Roles
from unlid.fairness.audit.scores import BinnedScores
from unlid.files.tables.bands import written
from unlid.files.tables.direction import Direction, settled, shown_by
from unlid.files.tables.labels import blank_question
from unlid.files.tables.names import implied_effect, names_rank, names_risk
from unlid.files.tables.part import quoted
from unlid.files.tables.questions import Questions

_STRICT = critical_value(0.005)  # Intervals this wide part by chance once in 30,000 audits.
_UNEVEN = 0.01  # The p-value below which blanks are not spread evenly over the groups.


def add_questions(
    counts: Counts, roles: Roles, effect: Effect | None, tolerance: float, questions: Questions
) -> None:
    found = (
        _same_for_everyone(counts, roles) or _blanks(counts, roles, effect, tolerance),
        _effect(counts, roles, effect),
        _rank(roles),
        _opposite_outcome(counts, roles),
    )
    for question in filter(None, found):
        questions.add(question)


def direction_of(counts: Counts, roles: Roles) -> Direction:
    """Which end of the score is positive: as given, or as the decisions show."""
    scores = counts.scores
    if roles.direction or scores is None:
        return roles.direction or "higher"

    def auc(labels: Integers) -> Estimate:
        return BinnedScores.of(scores, labels, counts.people * counts.has_group, None).overall.auc

    if roles.decision:
        return shown_by(auc(counts.decision)) or shown_by(auc(counts.outcome)) or "higher"
    if roles.outcome:
        return settled(None, auc(counts.outcome), str(roles.score), roles.outcome)
    return "higher"


def _same_for_everyone(counts: Counts, roles: Roles) -> str | None:
    decisions = counts.decision[counts.has_group]
    if not len(decisions) or np.ptp(decisions) > 0:
        return None
    who = "Everyone" if decisions[0] else "Nobody"
    if len(np.unique(counts.decision)) > 1:
        who += " of a known group"
    if roles.decision or counts.score is None:
        fix = (
            blank_question(str(roles.decision))
            if counts.blanks
            else "Give the rows of both decisions, or name the positive value with `positive`."
        )
        if counts.classes.names:
            return f"Everyone has the same “{roles.decision}”, so no gap could show. {fix}"
        return f"{who} has a positive “{roles.decision}”, so no gap could show. {fix}"
    low, high = np.nanmin(counts.score.numbers()), np.nanmax(counts.score.highest())
    runs = f"“{roles.score}” runs from {written(low)} to {written(high)}"
    if roles.threshold is not None:
        return (
            f"The `threshold` {written(roles.threshold)} would give everyone the same decision: "
            f"{runs}."
        )
    side, end = ("below", low) if roles.direction == "lower" else ("above", high)
    fix = f" Give a `threshold`, such as {end:.12g}." if low < high else ""
    return (
        f"{who} is {side} the median of {written(counts.median or 0)}, so no gap could show: "
        f"{runs}.{fix}"
    )


def _blanks(counts: Counts, roles: Roles, effect: Effect | None, tolerance: float) -> str | None:
    """Rows with a blank decision are left out, unless counting them as no changes the finding."""
    if (other := counts.if_blank_is_no) is None:
        return None
    for name in counts.attributes.keys() & other.attributes.keys():
        names = other.attributes[name].names
        decided, everyone = (_selection(reading, name, names) for reading in (counts, other))
        blanks = Proportion(everyone.whole - decided.whole, everyone.whole)
        rest = Proportion(blanks.part.sum() - blanks.part, blanks.whole.sum() - blanks.whole)
        is_uneven = (adjusted(blanks.differs_from(rest)) < _UNEVEN).any()
        reference = int(everyone.whole.argmax())
        one, two = (
            _flagged(shares, reference, effect, tolerance) for shares in (decided, everyone)
        )
        if is_uneven and one != two:
            return (
                f"“{roles.deciding}” is blank for {counts.blanks:,} of the people, and the finding "
                f"by “{name}” depends on what that means. {blank_question(roles.deciding)}"
            )
    return None


def _selection(counts: Counts, name: str, names: list[str]) -> Proportion:
    """For each of the groups with these `names`."""
    found, places = counts.attributes[name], {group: at for at, group in enumerate(names, 1)}
    group_ids = np.array([*(places.get(group, 0) for group in found.names), 0])[found.codes]
    weights = counts.people * counts.decision, counts.people
    selected, everyone = (tally(group_ids, weight, len(names) + 1)[1:] for weight in weights)
    return Proportion(selected, everyone)


def _flagged(
    selection: Proportion, reference: int, effect: Effect | None, tolerance: float
) -> list[list[bool]]:
    """For each group, whether it has a gap, and whether its impact ratio is below four fifths."""
    comparison = gaps.Comparison.of({"selection": selection}, reference)
    verdicts = gaps.verdicts_of(
        comparison.difference, adjusted(comparison.p_values), tolerance, comparison.level
    )
    is_large = large_groups(selection.whole, selection.whole > 0)
    rates = np.nan_to_num(selection.interval[0])
    favoured = [rates] * (effect != "harms") + [1 - rates] * (effect != "helps")
    below = [is_large & (rate < FOUR_FIFTHS * rate[is_large].max(initial=0)) for rate in favoured]
    return [flags.tolist() for flags in (verdicts[0] == "gap", *below)]


def _effect(counts: Counts, roles: Roles, effect: Effect | None) -> str | None:
    if effect is None:
        return None
    if classes := counts.classes.names:
        return (
            f"“{roles.decision}” has the classes {quoted(classes)}. Name each that {effect} with "
            "`positive`, or leave out `effect`."
        )
    if roles.decision:
        labels = counts.classes.columns[0]
        if not labels.is_named and implied_effect(roles.decision) not in (None, effect):
            return (
                f"A yes in “{roles.decision}” seems not to be what {effect} a person. If a no is, "
                f"give `positive` '{roles.decision}=no'; if a yes is, give `positive` "
                f"'{roles.decision}=yes'."
            )
    elif (
        effect == "helps"
        and not (roles.direction or roles.outcome)
        and names_risk(str(roles.score))
    ):
        return (
            f"“{roles.score}” seems to be a risk, and a positive decision helps. Say which scores "
            "get one, with `direction` lower or `direction` higher."
        )
    return None


def _rank(roles: Roles) -> str | None:
    if roles.decision or roles.outcome or roles.direction or not names_rank(roles.deciding):
        return None
    return (
        f"“{roles.score}” seems to be a rank. Say which end gets a positive decision, with "
        "`direction` lower or `direction` higher."
    )


def _opposite_outcome(counts: Counts, roles: Roles) -> str | None:
    """Such as approvals against defaults, where false positives and negatives would swap."""
    if not (roles.decision and roles.outcome) or counts.classes.names:
        return None
    labels, people = counts.classes.columns[-1], counts.people * counts.has_group
    weights = people * counts.decision, people
    selected, everyone = (tally(counts.outcome % 3, weight, 3)[:2] for weight in weights)
    _, low, high = Proportion(selected, everyone, _STRICT).interval
    if labels.is_named or not high[1] < low[0]:
        return None
    positive = counts.classes.positives(-1)
    other = next(name for name in labels.names.values() if name not in positive)
    return (
        f"Positive decisions go with “{roles.outcome}” being “{other}”, so the two columns seem to "
        f"point opposite ways. Name the outcome that a positive decision predicts, as `positive` "
        f"'{roles.outcome}={other}' or `positive` '{roles.outcome}={positive[0]}'."
    )
