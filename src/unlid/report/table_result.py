"""What the results of commands that fit a model to a table share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from unlid.report.blocks import Paragraph, Report, Section
from unlid.report.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class TableResult(Result):
    format: ClassVar[int] = 1

    source: str
    count: int  # Rows used.
    seed: int
    reading: tuple[str, ...]  # What was skipped, merged or passed over.

    def assembled(
        self,
        finding: str,
        summary: Iterable[str],
        sections: Iterable[Section | None],
        method: str,
        notes: Sequence[str] = (),
    ) -> Report:
        """Empty sentences and sections are left out."""
        reading = " ".join([f"Used {self.count:,} rows.", *self.reading])
        closing = [
            Section("How the table was read", [Paragraph(reading)]),
            Section(
                "Method",
                [Paragraph(f"{method} Intervals are at 95%. The seed was {self.seed}.")],
                detail=True,
            ),
        ]
        subject = f"{self.kind} of {self.source}"
        return Report(
            subject, finding, [*filter(None, summary)], notes, [*filter(None, sections), *closing]
        )
