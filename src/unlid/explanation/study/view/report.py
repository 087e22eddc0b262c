"""A study's report: the findings, each class, the mistakes, and single explanations."""

from unlid.explanation.study.result import ModelFindings, Study
from unlid.explanation.study.view import checks, classes
from unlid.report.blocks import Block, Column, Facts, Paragraph, Report, Section, Table
from unlid.report.numbers import tenths
from unlid.report.ranges import worded
from unlid.report.result import view

_METHOD = {
    "photos": (
        "Each photo is cut into regions along the model's own features. A region's influence is "
        "the mean of what the answer's log-odds lose when it is blurred and gain when it is shown "
        "alone. Regions of different photos that look alike to the model form a concept. Each "
        "model has concepts of its own. A class's concepts are ranked by their total influence."
    ),
    "texts": (
        "A word's influence comes from what the answer's log-odds lose without it and gain from it "
        "alone. A text's deciding words are its most influential ones. GAI adds up the harm of "
        "removing them, as nPIR, each time that a word is one of them; GRI takes off what the word "
        "gathers in other classes. “How often” counts the texts that the word helps to decide."
    ),
}
_INTERVALS = (
    "A pattern is specific if it is surely twice as frequent in the class as outside it, and "
    "shared if surely not. Intervals are at 95%, and take the patterns as given."
)


@view.register
def report(study: Study) -> Report:
    first, medium, is_one = study.models[0], study.medium, len(study.models) == 1
    sections = [] if is_one else [checks.comparison_section(study)]
    closing = []
    for at, model in enumerate(study.models):
        prefix, lead = f"item-{at}", "" if is_one else f"{model.name}: "
        sections += classes.sections(model, medium, prefix, lead)
        sections += [checks.identity_section(model.identity, lead)] if model.identity else []
        closing.append(classes.explanations(model, medium, prefix, lead))
    if is_one:
        finding, summary = _reliance(first, medium), _summary(first, medium)
        if first.identity and any(exchange.flips.value for exchange in first.identity.exchanges):
            finding, summary = summary[-1], [finding, *summary[:-1]]
            sections.insert(0, sections.pop())
    else:
        least = min(study.comparisons, key=lambda pair: pair.agreement.value or 0)
        finding = checks.comparison_sentence(study, least)
        summary = [f"{model.name}: {_reliance(model, medium)}" for model in study.models]
    skipped = (
        f"Skipped {study.skipped_count:,} of the {study.count:,} {medium}. They are listed below."
    )
    notes = [*[skipped] * bool(study.skipped_count), *study.notes]
    sections += [*closing, _reading(study), _method(study)]
    return Report(f"study of {study.source}", finding, summary, notes, sections)


def _reliance(model: ModelFindings, medium: str) -> str:
    if model.count < 5:
        return f"There are too few {medium} to say what the model relies on in general."
    if (found := classes.most_telling(model)) is None:
        kind = "concept" if medium == "photos" else "word"
        return f"No {kind} stands out as a reason across these {model.count:,} {medium}."
    pattern = found.patterns[0]
    subject = f"The answer “{found.name}” rests" if found.name else "The answers rest"
    role = "the strongest evidence" if medium == "photos" else "one of the strongest words"
    return (
        f"{subject} most on {classes.strongest(found, 1)}, {role} in {pattern.leads:,} of "
        f"{found.count:,} {medium}."
    )


def _summary(model: ModelFindings, medium: str) -> list[str]:
    opening = f"{model.name} was explained on {model.count:,} {medium}"
    if model.labelled:
        opening += f", and is right on {worded(model.accuracy, tenths)} of the labelled ones"
    sentences = [f"{opening}."]
    shown = [
        findings for findings in model.classes if findings.name and classes.rests_on_any(findings)
    ][:3]
    if parts := [f"“{findings.name}” on {classes.strongest(findings)}" for findings in shown]:
        sentences.append(f"It bases {'; '.join(parts)}.")
    usual = 1 - (model.accuracy.value or 0)
    for fault in [
        fault for fault in model.faults if fault.wrong.is_above(usual) and fault.count > 2
    ][:1]:
        name = classes.named(fault.pattern, medium == "texts")
        sentences.append(
            f"Where {name} leads, {tenths(fault.wrong.value)} of the answers are wrong."
        )
    return sentences + ([checks.identity_sentence(model.identity)] if model.identity else [])


def _reading(study: Study) -> Section:
    text = " ".join([f"Found {study.count:,} {study.medium}.", *study.reading])
    blocks: list[Block] = [Paragraph(text)]
    if study.skipped:
        names, reasons = zip(*study.skipped, strict=True)
        blocks.append(Table([Column("Skipped", names), Column("Why", reasons)]))
    if study.skipped_count > len(study.skipped):
        blocks.append(Paragraph("The rest are in skipped.csv, in the study's folder."))
    return Section("How the data was read", blocks)


def _method(study: Study) -> Section:
    facts = [(model.name, f"{model.model.name}, kept in {model.folder}") for model in study.models]
    facts += [("Effort", study.effort), ("Seed", str(study.seed))]
    blocks: list[Block] = [Paragraph(_METHOD[study.medium]), Paragraph(_INTERVALS), Facts(facts)]
    if study.comparisons:
        text = (
            "Likeness is the correlation of two models' evidence in one item, from −1 to 1, on up "
            "to 5,000 items where they agree. Below 0.25 the evidence counts as different."
        )
        blocks.insert(2, Paragraph(text))
    return Section("Method", blocks, detail=True)
