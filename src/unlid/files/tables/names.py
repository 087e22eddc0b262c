"""What a column's name says about it. Only names that leave no doubt are listed."""

import re

from unlid.files.tables.spelling import tidy


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_IDENTIFIERS = _set("id ids uuid guid key index idx ssn")
_CODES = _IDENTIFIERS | _set(
    """code codes cd group grp category cat type kind race races ethnicity ethnic ancestry sex
    gender religion nationality origin birthplace language caste tribe zip zipcode postcode fips
    tract country state county region district city town department dept division team branch
    site school office occupation job industry purpose status"""
)
_QUANTITIES = _set(
    """age ages alter edad âge età idade leeftijd year years yr yrs months weeks days hours
    minutes seconds tenure experience seniority duration income salary wage wages pay earnings
    amount amt balance price cost debt revenue value limit usd eur gbp score points percent pct
    ratio rate count size height weight bmi distance"""
)
_NUMBERING = _set("number num no nr ref reference")
_COUNTING = _set("n num number count total")
_PREPOSITIONS = _set("of in at on to per since with by for from")
_PROTECTED = _set(
    """race racial ethnicity ethnic ancestry hispanic latino nonwhite minority caste tribe sex
    gender female male woman women transgender sexuality orientation pregnant pregnancy
    religion religious nationality citizenship citizen birthplace immigrant foreigner
    disability disabled veteran marital married marriage age dob birth birthdate birthyear
    born yob ageyrs ageyears agep agegrp agecat agegroup maternity paternity spouse vet visa
    eeo geschlecht sexe sexo geslacht alter edad âge età idade leeftijd
    nationalität staatsangehörigkeit familienstand herkunft konfession behinderung geburtsdatum
    geburtsjahr nationalité ethnie handicap naissance matrimonial género genero raza raça etnia
    nacionalidad nacionalidade religión religião discapacidad deficiência nacimiento nascimento
    sesso nazionalità cittadinanza religione disabilità nascita nationaliteit etniciteit religie
    płeć wiek narodowość obywatelstwo wyznanie kön ålder køn kjønn alder sukupuoli ikä pohlaví věk
    cinsiyet yaş uyruk пол возраст национальность гражданство вероисповедание"""
)
_PROTECTED_PAIRS = (
    "national origin",
    "native country",
    "family status",
    *(
        "estado civil",
        "stato civile",
        "état civil",
        "etat civil",
        "burgerlijke staat",
        "stan cywilny",
    ),
    *(
        "семейное положение",
        "性别",
        "性別",
        "年龄",
        "年齡",
        "年齢",
        "国籍",
        "國籍",
        "民族",
        "种族",
        "人種",
    ),
    *("宗教", "婚姻", "성별", "나이", "연령", "국적", "종교"),
    "civil status",
    "personal status",
    "public assistance",
    "country of origin",
    "foreign worker",
    "native language",
    "first language",
    "mother tongue",
)
_THINGS = _set(
    """account acct loan credit vehicle car building house property home policy file trade trades
    tradeline"""
)
_SCORES = _set("score scores rating rank decile probability prob proba risk pd prediction pred")
_RISKS = _set("risk pd default fraud")
_RANKS = _set("rank ranking position place priority tier")
_HEADCOUNTS = _set("n count counts freq frequency headcount people persons applicants cases")
_PAY = _set("salary pay wage wages comp compa compensation bonus earnings remuneration")
_REFUSALS = _set(
    """denied deny denial rejected reject rejection decline declined refuse refused ineligible
    fired dismissed
    terminated layoff laid adverse screened"""
)
_GRANTS = _set("approved approve approval hired accepted admitted granted promoted")
_NEGATIONS = _set("not no non never")


def _words(name: str) -> list[str]:
    """Such as ["applicant", "race"] for "applicant_race-1" and "ApplicantRace"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\(.*\)", "", tidy(name)))
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def _head_noun(name: str) -> str:
    """What is named: "years" in "years in job", and "group" in "age group"."""
    words = _words(name)
    if len(words) > 1 and words[0] in _COUNTING:
        return "count"
    end = next((at for at, word in enumerate(words) if at and word in _PREPOSITIONS), len(words))
    return words[end - 1] if words else ""


def names_codes(name: str) -> bool:
    return _head_noun(name) in _CODES


def names_identifier(name: str) -> bool:
    return _head_noun(name) in _IDENTIFIERS


def may_name_identifier(name: str) -> bool:
    """Such as "SK_ID_CURR" or "loan number", which is one if its values are all different."""
    words = _words(name)
    return bool(_IDENTIFIERS.intersection(words) or {*words[-1:]} & _NUMBERING)


def names_quantity(name: str) -> bool:
    return _head_noun(name) in _QUANTITIES


def names_protected(name: str) -> bool:
    """An attribute that anti-discrimination law covers. The age of a loan is none."""
    words = _words(name)
    found = _PROTECTED.intersection(words) - ({"age"} if _THINGS.intersection(words) else set())
    is_age_limit = re.fullmatch(r"(?i)(?:is.?)?(?:over|under).?[1-7]\d", name)
    return bool(found or is_age_limit) or any(pair in " ".join(words) for pair in _PROTECTED_PAIRS)


def names_score(name: str) -> bool:
    return bool(_SCORES.intersection(_words(name)))


def names_risk(name: str) -> bool:
    return bool(_RISKS.intersection(_words(name)))


def names_rank(name: str) -> bool:
    return _head_noun(name) in _RANKS or _words(name)[:1] == ["rank"]


def names_headcount(name: str) -> bool:
    """Such as "Freq" or "number of applicants", and not "n_children"."""
    words = [word for word in _words(name) if word not in ("number", "num", "no", "of", "total")]
    return bool(words) and _HEADCOUNTS.issuperset(words) and not any(map(str.isdigit, name))


def names_pay(name: str) -> bool:
    return bool(_PAY.intersection(_words(name)))


def share_a_word(one: str, other: str) -> bool:
    """Or its start, as "exper" and "expersq" do."""
    pairs = ((first, second) for first in _words(one) for second in _words(other))
    return any(len(min(pair, key=len)) > 2 and max(pair).startswith(min(pair)) for pair in pairs)


def implied_effect(name: str) -> str | None:
    """What a yes does to a person: "harms" for "rejected", and "helps" for "hired"."""
    words = set(_words(name))
    refuses, grants = bool(words & _REFUSALS), bool(words & _GRANTS)
    if refuses == grants or ("screened" in words and "out" not in words):
        return None
    return "harms" if refuses != bool(words & _NEGATIONS) else "helps"
