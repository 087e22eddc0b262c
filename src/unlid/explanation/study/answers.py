"""What a study counts as a model's answers, and what a reader must know about them."""

from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.items import Collection
from unlid.explanation.study.shards import Shards
from unlid.files.tables.part import counted
from unlid.models.classifier import NUMBERED, Classifier
from unlid.models.labels import Labels

_NAMED_BY_DATA = "The model came without class names, so it has the data set's, in their order."
_MULTI_LABEL = (
    "The model may give an item several labels. Each counts here under its likeliest one, and "
    "those with none are skipped, also in the accuracy."
)


def class_names(runner: Classifier, collection: Collection) -> Labels:
    """The model's own. Without any, it takes those of a torch data set."""
    is_unnamed = runner.labels == Labels.numbered(len(collection.classes))
    return Labels.given(collection.classes) if is_unnamed else runner.labels


def unanswered(runner: Classifier, shards: Shards, collection: Collection) -> dict[str, str]:
    """By key, the reason for each item to which a multi-label model gives no label."""
    if runner.head.kind != "multi-label":
        return {}
    keys = [*{item.key for item in collection.items} & shards.paths.keys()]
    rows = shards.table(keys, ["key", "probability"]).to_pylist()
    return {row["key"]: "The model gives it no label." for row in rows if row["probability"] < 0.5}


def model_notes(runner: Classifier, table: StudyTable) -> list[str]:
    notes = [*runner.notes]
    if table.labels is not runner.labels:
        notes = [*(note for note in notes if note != NUMBERED), _NAMED_BY_DATA]
    if runner.head.kind == "multi-label":
        notes.append(_MULTI_LABEL)
    if table.collection.medium == "texts" and (cut := table.columns["is_cut"].to_numpy().sum()):
        texts = counted(int(cut), "text")
        notes.append(f"The model's limit of tokens kept it from reading all of {texts}.")
    return notes
