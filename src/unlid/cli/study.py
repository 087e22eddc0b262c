"""`unlid study`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

import unlid
from unlid.cli import models
from unlid.cli.output import Json, Out, destinations, display, print_error, save_reports, working
from unlid.cli.tables import Reading
from unlid.errors import InputError

_TABLE = Parameter(group=Group("For a table", sort_key=2))
_RUNNING = Parameter(group=Group("Running", sort_key=3))


def study(
    *sources: Path,
    model: list[str] | None = None,
    show: list[str] | None = None,
    swap: models.Swap = None,
    effort: models.Effort = None,
    intensity_range: models.IntensityRange = None,
    out: Out = None,
    json: Json = False,
    text: Annotated[str | None, _TABLE] = None,
    path: Annotated[str | None, _TABLE] = None,
    label: Annotated[str | None, _TABLE] = None,
    group: Annotated[list[str] | None, _TABLE] = None,
    rows: Annotated[bool, _TABLE, Parameter(show_default=False)] = False,
    threshold: Annotated[str | None, _TABLE] = None,
    inputs: Annotated[models.Inputs, _TABLE] = None,
    drop: Annotated[models.Drop, _TABLE] = None,
    folder: Annotated[Path | None, _RUNNING] = None,
    workers: Annotated[int | None, _RUNNING] = None,
    ray: Annotated[str | None, _RUNNING] = None,
    seed: Annotated[models.Seed, _RUNNING] = 0,
    device: Annotated[models.Device, _RUNNING] = None,
    described: models.Described | None = None,
    reading: Reading | None = None,
) -> None:
    """Explain every item of a data set, and say what the model relies on in general.

    If it is stopped, the same command goes on where it was.

    Example: unlid study photos/ --model timm/resnet18.a1_in1k --model timm/resnet50.a1_in1k

    Example: unlid study reviews.csv --label stars --group region --swap

    Example: unlid study loans.csv --model model.json --label repaid

    Parameters
    ----------
    sources
        A folder of pictures or .txt files, whose sub-folders are the true labels; a pattern; or a
        table of texts, of paths, or of the rows that the model takes.
    model
        A classifier, in any form that `unlid explain` takes. Repeat it to compare models.
    show
        A class to show in full. May be repeated. The default is the six largest.
    text
        The column of texts. The default is to tell from the table.
    path
        The column of paths, which count from the table's folder.
    label
        The column of true labels. The default is one with a name such as label.
    group
        A column to carry into the table of predictions, for `unlid audit`. May be repeated.
    rows
        The model is a function of whole rows. Other models of tables need not say so.
    threshold
        For rows: the probability from which the answer is yes, or CLASS=0.8.
    folder
        Where the explanations are kept. The default is NAME.study in this folder.
    workers
        How many processes, or Ray workers, each with its own copy of the model.
    ray
        A Ray cluster's address, or local to start one on this machine.
    """
    from unlid.files.inputs import refuse_url
    from unlid.files.naming import stem_of

    if not sources:
        raise InputError("Give a folder, a pattern or a table, as in: unlid study photos/")
    for source in sources:
        refuse_url(source)
    described, reading = described or models.Described(), reading or Reading()
    name = f"{'' if len(sources) > 1 else stem_of(sources[0])}-study".lstrip("-")
    origin = [*sources, *(reading.sheet or ())]
    outputs = destinations(out, json, name, origin, models.inputs(model or (), described, swap))
    models.quiet_downloads()
    try:
        with working("Starting"):
            result = unlid.study(
                list(sources),
                model,
                text=text,
                path=path,
                label=label,
                group=group,
                show=show,
                swap=models.swap_lists(swap),
                effort=effort,
                intensity_range=intensity_range,
                rows=rows,
                threshold=threshold,
                inputs=inputs,
                drop=drop,
                folder=folder,
                workers=workers,
                ray=ray,
                seed=seed,
                device=device,
                **asdict(described),
                **asdict(reading),
            )
    except KeyboardInterrupt:
        print_error("The same command goes on from here.", "Stopped")
        raise
    with outputs.saving():
        save_reports(result, outputs)
    folders = getattr(result, "folders", ())  # A study of rows stores nothing.
    display(result, outputs, json, [place / "predictions.parquet" for place in folders])
