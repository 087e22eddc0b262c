"""The first screen of an audit: what was found, and what was audited."""

from unlid.fairness.audit import rates
from unlid.fairness.audit.result import Audit, Effect, Group, GroupTable
from unlid.fairness.audit.view import wording
from unlid.files.tables.bands import written
from unlid.files.tables.part import quoted
from unlid.report.numbers import listing, tenths

_TELLING = ("equalized_odds", "demographic_parity", "predictive_parity", "calibration")


def criteria(audit: Audit) -> dict[str, tuple[str, ...]]:
    return rates.criteria(
        outcomes=audit.settings.outcome is not None, scores=audit.score_bands is not None
    )


def finding(audit: Audit) -> str:
    """The surest gap: by one attribute before two, and in errors before anything else."""
    measures = criteria(audit)
    found = [
        (
            (None in group.group, len(table.by), rank, -gap.difference.sureness),
            table,
            group,
            measure,
        )
        for table in audit.tables
        for rank, name in enumerate(_TELLING)
        for measure in measures.get(name, ())
        for group in table
        if (gap := group.gaps.get(measure)) and gap.verdict == "gap"
    ]
    if found:
        return wording.gap(*min(found, key=lambda each: each[0])[1:])
    if breaches := _breaches(audit):
        return wording.impact(*breaches[0])
    beyond = wording.beyond(audit.settings.tolerance)
    if all(verdict == "no gap" for table in audit.tables for verdict in table.criteria.values()):
        return f"There is no gap {beyond} between any group and its reference."
    return f"No gap was found, but there are too few people to rule out one {beyond}."


def summary(audit: Audit) -> list[str]:
    sentences = [rule(audit)]
    for table, group, effect in {each[2]: each for each in reversed(_breaches(audit))}.values():
        given = "The" if audit.settings.effect else f"If a positive decision {effect}, the"
        sentences.append(
            f"{given} impact ratio of {wording.name(table, group.group)} is "
            f"{wording.ratio(group.impact[effect].ratio.value)}, which is below four fifths."
        )
    if unequal := [
        wording.title(each) for each in audit.tables if each.impossibility and not each.decision
    ]:
        sentences.append(f"Base rates differ by {listing(unequal)}, so the criteria conflict.")
    if audit.slices:
        worst = audit.slices[0]
        sentences.append(
            f"Where {listing(worst.conditions)}, {tenths(worst.error.value)} of the decisions are "
            f"wrong, against {tenths(worst.error_elsewhere.value)} elsewhere."
        )
    return sentences


def rule(audit: Audit) -> str:
    settings = audit.settings
    people = f"Of {audit.count:,} people, "
    if audit.tables[0].decision:
        return f"{people}each class of “{settings.decision}” is set against the rest."
    if settings.decision:
        decision = f"“{settings.decision}” is {quoted(settings.positive_decisions) or 'yes'}"
    elif settings.threshold is not None:
        decision = f"“{settings.score}” is {written(settings.threshold)} or more"
    else:
        decision = f"“{settings.score}” is above its median of {written(settings.median or 0)}"
    effect = f", which {settings.effect} them" if settings.effect else ""
    selected = tenths(audit.tables[0].overall.rates["selection"].value)
    sentence = f"{people}{selected} got a positive decision ({decision}){effect}."
    if settings.outcome is None:
        return sentence
    positive = quoted(settings.positive_outcomes) or "yes"
    return f"{sentence} An outcome is positive where “{settings.outcome}” is {positive}."


def _breaches(audit: Audit) -> list[tuple[GroupTable, Group, Effect]]:
    """Of the four-fifths rule, beyond chance. By one attribute first, and the clearest first."""
    found = [
        (table, group, effect)
        for table in audit.tables
        for group in table
        for effect, impact in group.impact.items()
        if impact.surely
    ]
    return sorted(found, key=lambda each: (len(each[0].by), each[1].impact[each[2]].ratio.high))
