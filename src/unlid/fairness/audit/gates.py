"""Rules that fail a team's build: `fail_if`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.fairness.audit import rates
from unlid.fairness.audit.gaps import verdicts_of
from unlid.fairness.audit.impact import FOUR_FIFTHS, SMALL_SHARE
from unlid.fairness.audit.result import Effect, Gate, GroupTable
from unlid.fairness.audit.roles import Roles
from unlid.fairness.audit.view import wording
from unlid.files.tables.arguments import share
from unlid.files.tables.part import name_key

_RULE = re.compile(r"([^<>]*)(?:([<>])=?(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    measures: tuple[str, ...]
    limit: float

    @classmethod
    def parsed(cls, text: str, roles: Roles, effect: Effect | None, tolerance: float) -> "Rule":
        outcomes = roles.outcome is not None
        known = rates.criteria(outcomes=outcomes, scores=roles.score is not None)
        every = tuple(dict.fromkeys(each for names in known.values() for each in names))
        known |= {
            each: (each,) for each in rates.shares(np.zeros((0, 2, 3), int), outcomes=outcomes)
        }
        known = {"gap": every, "too_few": every, "four_fifths": (), **known}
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
        default = FOUR_FIFTHS if name == "four_fifths" else tolerance
        return cls(text, name, known[name], share("fail_if", limit) if sign else default)

    def applied(self, tables: Sequence[GroupTable]) -> Gate:
        find = self._low_ratios if self.name == "four_fifths" else self._gaps
        reasons = [reason for table in tables for reason in find(table)]
        more = f" There {'is' if len(reasons) == 2 else 'are'} {len(reasons) - 1:,} more." * (
            len(reasons) > 1
        )
        return Gate(self.text, bool(reasons), reasons[0] + more if reasons else "")

    def _gaps(self, table: GroupTable) -> Iterator[str]:
        for group, measure in wording.by_sureness(table, self.measures):
            gap = group.gaps[measure]
            figures = np.array([*gap.difference.figures, gap.adjusted_p], dtype=float)
            verdict = verdicts_of(figures[:3], figures[3], self.limit)
            if self.name != "too_few" and verdict == "gap":
                yield wording.gap(table, group, measure)
            elif self.name == "too_few" and verdict == "too few":
                yield f"{wording.name(table, group.group)} has too few people to judge."

    def _low_ratios(self, table: GroupTable) -> Iterator[str]:
        """A small group fails the build only where its ratio is not down to chance."""
        for group in table:
            for effect, impact in group.impact.items():
                is_large = group.count >= SMALL_SHARE * table.overall.count
                ratio = impact.ratio.value if is_large else impact.ratio.high
                if ratio is not None and ratio < self.limit - 1e-12:
                    yield wording.impact(table, group, effect)
