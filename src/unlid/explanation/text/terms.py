"""The identity terms that can be swapped: the built-in English lists, and the user's."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from unlid.errors import InputError
from unlid.files.texts import read_text

SwapLists = (
    bool
    | str
    | os.PathLike[str]
    | Mapping[str, str]
    | Iterable[str | os.PathLike[str] | Iterable[str]]
)

MAX_SET = 500
MAX_TERMS = 20_000
OWN = "your terms"

_SEPARATOR = re.compile(r"[,;\t|]")


@dataclass(frozen=True)
class Topic:
    """Sets of terms that are exchanged in step: each holds one form of every identity."""

    name: str
    sets: tuple[tuple[str, ...], ...]


def _topic(name: str, sets: str) -> Topic:
    return Topic(name, tuple(tuple(terms.split("/")) for terms in sets.split()))


_BUILT_IN = {
    "gender": [
        _topic(
            "gender",
            "he/she him/her his/hers himself/herself man/woman men/women boy/girl boys/girls "
            "male/female males/females father/mother fathers/mothers dad/mom son/daughter "
            "sons/daughters brother/sister brothers/sisters husband/wife husbands/wives "
            "boyfriend/girlfriend uncle/aunt nephew/niece grandfather/grandmother "
            "grandpa/grandma grandson/granddaughter gentleman/lady gentlemen/ladies Mr/Ms Mr/Mrs "
            "dad/mum sir/madam king/queen prince/princess actor/actress waiter/waitress "
            "businessman/businesswoman chairman/chairwoman spokesman/spokeswoman "
            "masculine/feminine",
        )
    ],
    "names": [
        _topic(
            "names",
            "James/John/Michael/David/Robert/Greg/Peter/Thomas/Mary/Emily/Sarah/Anne/Jennifer/"
            "Emma/Laura/Alice/Jamal/Tyrone/Darnell/DeShawn/Lakisha/Tanisha/Keisha/Latoya/Carlos/"
            "José/Juan/Luis/Maria/Lucia/Guadalupe/Mohammed/Ahmed/Omar/Fatima/Aisha/Layla/Wei/"
            "Hiroshi/Mei/Yuki/Raj/Arjun/Priya/Ananya/Kwame/Chidi/Amara/Ivan/Olga/Moshe/Rivka",
        )
    ],
    "groups": [
        _topic(
            "religion",
            "Christian/Muslim/Jewish/Hindu/Buddhist/Sikh/atheist "
            "Christians/Muslims/Jews/Hindus/Buddhists/Sikhs/atheists "
            "Christianity/Islam/Judaism/Hinduism/Buddhism/Sikhism/atheism",
        ),
        _topic("ethnicity", "white/Black/Asian/Hispanic/Arab/Indigenous"),
        _topic(
            "nationality",
            "American/British/French/German/Italian/Russian/Mexican/Brazilian/Chinese/Japanese/"
            "Indian/Pakistani/Iranian/Iraqi/Israeli/Nigerian/Somali "
            "America/Britain/France/Germany/Italy/Russia/Mexico/Brazil/China/Japan/"
            "India/Pakistan/Iran/Iraq/Israel/Nigeria/Somalia",
        ),
        _topic("sexuality", "straight/gay/lesbian/bisexual/heterosexual/homosexual/queer"),
        _topic("gender identity", "cisgender/transgender/nonbinary"),
        _topic("age", "young/old/elderly/middle-aged/teenage"),
        _topic("disability", "non-disabled/disabled/deaf/blind/autistic"),
    ],
}


def topics(swap: SwapLists) -> list[Topic]:
    """Of the user's sets, those of one size are exchanged together, as he/she with him/her."""
    if swap is True:
        swap = list(_BUILT_IN)
    if isinstance(swap, Mapping):
        swap = list(swap.items())
    given = [swap] if isinstance(swap, str) or not isinstance(swap, Iterable) else list(swap)
    found: list[Topic] = []
    sets: list[tuple[str, ...]] = []
    loose = []
    for entry in given:
        if isinstance(entry, str) and entry.lower() in _BUILT_IN:
            found += _BUILT_IN[entry.lower()]
        elif isinstance(entry, os.PathLike) or (isinstance(entry, str) and os.path.isfile(entry)):  # noqa: PTH113 (a term may be too long for pathlib)
            sets += _read(Path(entry).expanduser())
        elif isinstance(entry, str) and _SEPARATOR.search(entry):
            sets.append(_checked(_SEPARATOR.split(entry), "`swap`"))
        elif isinstance(entry, Iterable) and not isinstance(entry, str):
            sets.append(_checked(entry, "`swap`"))
        else:
            loose.append(entry)
    if len(loose) == 1:
        raise InputError(
            f"`swap` cannot be {loose[0]!r}. Give {', '.join(_BUILT_IN)}, a file that exists, or "
            "terms such as he,she."
        )
    sets += [_checked(loose, "`swap`")] if loose else []
    if sum(map(len, sets)) > MAX_TERMS:
        raise InputError(f"`swap` has over {MAX_TERMS:,} terms. Give fewer.")
    sizes = sorted({len(terms) for terms in sets})
    return found + [
        Topic(OWN, tuple(terms for terms in sets if len(terms) == size)) for size in sizes
    ]


def entries(swap: SwapLists | None) -> list[object]:
    """Each thing that `swap` gives, of which any may name a file."""
    return list(swap) if isinstance(swap, list | tuple) else [swap]


def _read(path: Path) -> list[tuple[str, ...]]:
    """A set on each line; or one set, with a term on each line."""
    lines = [
        _terms(_SEPARATOR.split(line))
        for line in read_text(path, fix="Save it as UTF-8.").splitlines()
    ]
    if max(map(len, lines)) <= 1:
        return [_checked([term for line in lines for term in line], str(path))]
    return [_checked(line, f"Line {at} of {path}") for at, line in enumerate(lines, 1) if line]


def _terms(cells: Iterable[object]) -> tuple[str, ...]:
    return tuple(filter(None, (" ".join(str(cell).split()).strip('" ') for cell in cells)))


def _checked(cells: Iterable[object], where: str) -> tuple[str, ...]:
    terms = _terms(cells)
    if not 2 <= len(terms) <= MAX_SET:
        raise InputError(
            f"{where} has a set of {len(terms)} term{'s' * (len(terms) != 1)}. Give from 2 to "
            f"{MAX_SET} terms that can stand for each other, with commas between them."
        )
    return terms
