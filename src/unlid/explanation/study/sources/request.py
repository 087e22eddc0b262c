"""What the user said about a data set, beside where it is."""

from dataclasses import dataclass, field

from unlid.files.intensity import Range
from unlid.files.tables.options import Reading
from unlid.models.options import ModelOptions


@dataclass(frozen=True)
class Columns:
    """The columns of a table that the user named."""

    text: str | None = None
    path: str | None = None
    label: str | None = None
    groups: tuple[str, ...] = ()

    @property
    def named(self) -> list[str]:
        return [name for name in (self.text, self.path, self.label, *self.groups) if name]


@dataclass(frozen=True)
class Request:
    """A table's `columns` and `reading`, the pictures' range, and the model's `options`."""

    columns: Columns = field(default_factory=Columns)
    reading: Reading = field(default_factory=Reading)
    intensity_range: Range | None = None
    options: ModelOptions = field(default_factory=ModelOptions)
