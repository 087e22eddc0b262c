"""Rules that fail a team's build: `fail_if`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.fairness.audit import rates
from unlid.fairness.audit.gaps import is_unjudged, verdicts_of, worst
from unlid.fairness.audit.impact import FOUR_FIFTHS, is_large, is_surely_behind
from unlid.fairness.audit.result import Effect, Gate, Group, GroupTable, Verdict
from unlid.fairness.audit.roles import Roles
from unlid.fairness.audit.view import wording
from unlid.files.tables.arguments import share
from unlid.files.tables.part import counted, name_key

_RULE = re.compile(r"([^<>]*)(?:([<>])=?(.*))?", re.DOTALL)


@dataclass(frozen=True)
class _Check:
    """One group against another, by one criterion."""

    verdict: Verdict
    weight: tuple[bool, float]  # The greatest is named first.
    table: int
    group: int
    measure: str
    is_judged: bool


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    criteria: tuple[tuple[str, ...], ...]  # The measures of each.
    limit: float | None  # None for the audit's own verdicts, or for four fifths.
    tolerance: float

    @classmethod
    def parsed(cls, text: str, roles: Roles, effect: Effect | None, tolerance: float) -> "Rule":
        outcomes = roles.outcome is not None
        criteria = rates.criteria(outcomes=outcomes, scores=roles.score is not None)
        every = tuple(criteria.values())
        measures = rates.shares(np.zeros((0, 2, 3), int), outcomes=outcomes)
        known = {"gap": every, "too_few": every, "four_fifths": ()}
        known |= {name: (names,) for name, names in criteria.items()}
        known |= {name: ((name,),) for name in measures}
        typed, sign, limit = next(_RULE.finditer(text)).groups()
        name = name_key(typed).removesuffix("_rate").replace("equalised", "equalized")
        if name not in known or sign not in (None, "<" if name == "four_fifths" else ">"):
            others = "" if outcomes else " Others need `outcome`."
            raise InputError(
                f"`fail_if` cannot be “{text}”. Give one of {', '.join(known).replace('_', '-')}; "
                f"with a limit if you like, as in 'selection>0.1'.{others}"
            )
        if name == "four_fifths" and effect is None:
            raise InputError(
                "`fail_if` four-fifths needs `effect`: does a positive decision help or harm?"
            )
        return cls(text, name, known[name], share("fail_if", limit) if sign else None, tolerance)

    def applied(self, whole: Sequence[GroupTable], shown: Sequence[GroupTable]) -> Gate:
        """It judges the `whole` tables, and quotes those that are `shown`."""
        find = self._ratios if self.name == "four_fifths" else self._gaps
        checks = [check for at, table in enumerate(whole) for check in find(table, at)]
        checks.sort(key=lambda check: check.weight, reverse=True)
        failing = ("too few", "withheld") if self.name == "too_few" else ("gap",)
        if failed := [check for check in checks if check.verdict in failing]:
            others = len({(check.table, check.group) for check in failed}) - 1
            more = f" It fails for {counted(others, 'more group')}." * bool(others)
            return Gate(self.text, True, self._reason(failed[0], shown) + more)
        if reason := self._pair_gap(shown):
            return Gate(self.text, True, reason)
        unsure = [check for check in checks if check.verdict in ("too few", "withheld")]
        if not any(check.is_judged for check in checks):
            why = self._reason(unsure[0], shown) if unsure else "No two groups can be compared."
            return Gate(self.text, False, "", judged=False, remark=why)
        return Gate(self.text, False, "", remark=self._remark(checks, shown))

    def _pair_gap(self, shown: Sequence[GroupTable]) -> str | None:
        measures = {name for names in self.criteria for name in names}
        for table in shown if self.name != "too_few" else ():
            for pair in (pair for pair in table.pairs if pair.measure in measures):
                high, low = (
                    table[key].rates[pair.measure].value for key in (pair.higher, pair.lower)
                )
                if self.limit is None or (high or 0) - (low or 0) > self.limit:
                    return wording.pair_gap(table, pair)
        return None

    def _remark(self, checks: Sequence[_Check], shown: Sequence[GroupTable]) -> str:
        """On a gate that passes: what it came near, and what it could not rule out."""
        near = [self._reason(check, shown) for check in checks if check.verdict == "borderline"]
        rough = sum(check.is_judged and check.verdict == "too few" for check in checks)
        unjudged, total = (
            sum(not check.is_judged for check in checks),
            counted(len(checks), "comparison"),
        )
        clear = (
            "No ratio was found below the limit."
            if self.name == "four_fifths"
            else "No gap was found."
        )
        return " ".join(
            [
                near[0] if near else clear,
                *[f"In {rough:,} of {total}, only twice the tolerance is ruled out."] * bool(rough),
                *[f"{unjudged:,} of {total} could not be judged."] * bool(unjudged),
            ]
        )

    def _reason(self, check: _Check, shown: Sequence[GroupTable]) -> str:
        table = shown[check.table]
        group = table.groups[check.group]
        if check.verdict == "withheld":
            return (
                f"The {wording.RATES[check.measure].lower()} cannot be known. {wording.ONE_SIDED}"
            )
        if check.verdict == "too few":
            return wording.too_few(table, group, check.measure)
        if self.name == "four_fifths":
            return wording.impact(table, group, next(iter(group.impact)))
        near = " That is beyond chance, and close to the limit." * (check.verdict == "borderline")
        return wording.gap(table, group, check.measure) + near

    def _gaps(self, table: GroupTable, place: int) -> Iterator[_Check]:
        for at, group in enumerate(table):
            for measures in self.criteria if group.gaps and None not in group.group else ():
                if not group.gaps.keys() >= {*measures}:  # Nobody's score is in the figures.
                    continue
                verdicts = {name: self._verdict(group, name) for name in measures}
                verdict = worst(verdicts.values())
                touched, measure = max(
                    (wording.touched(group, name), name)
                    for name in measures
                    if verdicts[name] == verdict
                )
                tolerance = self.tolerance if self.limit is None else self.limit
                is_judged = not any(
                    found in ("too few", "withheld") and is_unjudged(table, group, name, tolerance)
                    for name, found in verdicts.items()
                )
                yield _Check(verdict, (len(table.by) == 1, touched), place, at, measure, is_judged)

    def _verdict(self, group: Group, measure: str) -> Verdict:
        gap = group.gaps[measure]
        if self.limit is None or gap.verdict == "withheld":
            return gap.verdict
        figures = np.array([*gap.difference.figures, gap.adjusted_p], dtype=float)
        return verdicts_of(figures[:3], figures[3], self.limit).item()  # type: ignore[return-value]

    def _ratios(self, table: GroupTable, place: int) -> Iterator[_Check]:
        """A ratio counts as it stands; a group's under 2% only where it is beyond chance."""
        limit = (FOUR_FIFTHS if self.limit is None else self.limit) - 1e-12
        for effect, best in table.most_favoured.items():
            for at, group in enumerate(table):
                if None in group.group or group.group == best:
                    continue
                value, low, high = (
                    group.impact[effect].ratio.figures if group.impact else [None] * 3
                )
                if is_large(table, group) or is_surely_behind(group, effect):
                    low = high = value
                verdict: Verdict = "too few"
                if low is not None and high is not None and (high < limit or low >= limit):
                    verdict = "gap" if high < limit else "no gap"
                shortfall = group.count * (1 - min(value or 0, 1))
                yield _Check(
                    verdict,
                    (len(table.by) == 1, shortfall),
                    place,
                    at,
                    "selection",
                    verdict != "too few",
                )
