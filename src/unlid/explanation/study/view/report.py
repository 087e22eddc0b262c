"""A study's report: the findings, each class, the mistakes, and single explanations."""

from unlid.explanation.study.result import Fault, ModelFindings, Study
from unlid.explanation.study.view import checks, classes, confusion, shortcuts
from unlid.explanation.study.view.examples import such_as
from unlid.explanation.study.view.guessing import warning
from unlid.explanation.study.view.headline import Reason, headline, reasons, too_few
from unlid.report.blocks import Block, Column, Facts, Paragraph, Report, Section, Table
from unlid.report.numbers import tenths
from unlid.report.ranges import worded
from unlid.report.result import view

_METHOD = {
    "photos": (
        "Each photo is cut into regions along the model's evidence. A region's influence is "
        "the mean of what the answer's log-odds lose when it is blurred and gain when it is shown "
        "alone. Regions of different photos that look alike to the model form a concept. Each "
        "model has concepts of its own. A class's concepts are ranked by their total influence."
    ),
    "texts": (
        "A word's influence is what the answer's log-odds lose without it, in its own text. "
        "A text's deciding words are its most influential ones. GAI adds up the harm of "
        "removing them, as nPIR, each time that a word is one of them; GRI takes off what the word "
        "gathers in other classes. “How often” counts the texts that the word helps to decide."
    ),
}
_INTERVALS = (
    "A pattern stands out if it leads more often than a part picked at random would, allowing for "
    "all the candidates, and counting only items where taking it away lowers the answer. It is "
    "specific if it is also surely twice as frequent in the class as outside it, and shared if "
    "surely not. Intervals are at 95%, and take the patterns as given."
)


@view.register
def report(study: Study) -> Report:
    first, medium, is_one = study.models[0], study.medium, len(study.models) == 1
    sections = [] if is_one else [checks.comparison_section(study)]
    closing = []
    for at, model in enumerate(study.models):
        prefix, lead = f"item-{at}", "" if is_one else f"{model.name}: "
        own = [*classes.sections(model, medium, prefix, lead)]
        if model.measured:
            own.insert(0 if model.shortcuts else len(own), shortcuts.section(model, lead))
        sections += own
        sections += [confusion.section(model.confusion, medium, lead)] if model.confusion else []
        sections += [checks.identity_section(model.identity, lead)] if model.identity else []
        closing.append(classes.explanations(model, medium, prefix, lead))
    if is_one:
        finding, summary = headline(first, medium), _summary(first, medium)
        summary = [rest for text in summary if (rest := text.removeprefix(finding).strip())]
        if first.identity and checks.leans(first.identity):
            finding, summary = summary[-1], [finding, *summary[:-1]]
            sections.insert(0, sections.pop())
        finding = f"{warning(first, medium)} {finding}".lstrip()
    else:
        least = min(study.comparisons, key=lambda pair: pair.agreement.value or 0)
        ranked = sorted(study.models, key=lambda m: (not warning(m, medium), not m.shortcuts))
        summary = [
            " ".join(filter(None, [f"{m.name}:", warning(m, medium), headline(m, medium)]))
            for m in ranked
        ]
        is_notable = warning(ranked[0], medium) or ranked[0].shortcuts
        summary.insert(bool(is_notable), checks.comparison_sentence(study, least))
        finding = summary.pop(0)
    skipped = (
        f"Skipped {study.skipped_count:,} of the {study.count:,} {medium}. They are listed below."
    )
    notes = [*[skipped] * bool(study.skipped_count), *study.notes]
    sections += [*closing, _reading(study), _method(study)]
    return Report(f"study of {study.source}", finding, summary, notes, sections)


def _summary(model: ModelFindings, medium: str) -> list[str]:
    opening = f"{model.name} was explained on {model.count:,} {medium}"
    if model.labelled:
        opening += f", and is right on {worded(model.accuracy, tenths)} of the labelled ones"
    sentences, leading = [f"{opening}."], next(iter(model.shortcuts), None)
    is_untested = any(p.beyond_chance is None for found in model.classes for p in found.patterns)
    if is_untested:
        sentences.append("It was saved by an earlier unlid, which tested nothing against chance.")
    elif leading:
        sentences.insert(0, shortcuts.details(leading))
    elif medium == "photos":
        sentences.append(shortcuts.none_found(model))
    is_settled = leading and leading.is_two_way  # One way, it may only hide what regions show.
    named = [reason for reason in reasons(model) if reason.found.name and not is_settled][:3]
    if parts := [_recurring(reason, model, medium) for reason in named]:
        sentences.append(f"Recurring evidence: {'; '.join(parts)}.")
    if (rare := too_few(model, medium)) and not headline(model, medium).startswith(rare):
        sentences.append(rare)
    sentences += [_fault(fault, model, medium) for fault in model.faults if fault.beyond_chance][:1]
    return sentences + ([checks.identity_sentence(model.identity)] if model.identity else [])


def _recurring(reason: Reason, model: ModelFindings, medium: str) -> str:
    found, first = reason
    if medium == "texts":
        return f"{classes.strongest(found)} for “{found.name}”"
    if first.is_wide:
        return f"for “{found.name}”, most of the picture"
    return f"for “{found.name}”, a kind of region{such_as(first.name, first.examples, model)}"


def _fault(fault: Fault, model: ModelFindings, medium: str) -> str:
    subject = f"“{fault.pattern}”"
    if medium == "photos":
        subject = f"One kind of region{such_as(fault.pattern, fault.examples, model)},"
    answer = f" for “{fault.answer}”" * bool(fault.answer)
    led = round(fault.count / (fault.wrong.value or 1))
    wrong = "all" if fault.count == led else f"{fault.count:,}"
    return (
        f"{subject} is the strongest evidence{answer} in {led:,} labelled {medium}, and {wrong} of "
        "those answers are wrong."
    )


def _reading(study: Study) -> Section:
    text = " ".join([f"Found {study.count:,} {study.medium}.", *study.reading])
    blocks: list[Block] = [Paragraph(text)]
    if study.skipped:
        names, causes = zip(*study.skipped, strict=True)
        blocks.append(Table([Column("Skipped", names), Column("Why", causes)]))
    if study.skipped_count > len(study.skipped):
        blocks.append(Paragraph("The rest are in skipped.csv, in the study's folder."))
    return Section("How the data was read", blocks)


def _method(study: Study) -> Section:
    facts = [(model.name, f"{model.model.name}, kept in {model.folder}") for model in study.models]
    facts += [("Effort", study.effort), ("Seed", str(study.seed))]
    blocks: list[Block] = [Paragraph(_METHOD[study.medium]), Paragraph(_INTERVALS), Facts(facts)]
    if any(model.measured for model in study.models):
        blocks.insert(0, Paragraph(shortcuts.METHOD))
    if study.comparisons:
        text = (
            "Likeness is the correlation of two models' evidence in one item, from −1 to 1, on up "
            "to 5,000 items where they agree. Below 0.25 the evidence counts as different."
        )
        blocks.insert(-1, Paragraph(text))
    return Section("Method", blocks, detail=True)
