import pytest

import unlid
from tests.planted_text import LABELS, scored, sexist


def swapped(text, swap, model=sexist, **options):
    result = unlid.explain(text=text, model=model, swap=swap, checks=False, **options)
    return [result.swapped(each) for each in result.identity.swaps]


def test_a_planted_bias_is_measured():
    result = unlid.explain(text="He is a Muslim nurse.", model=sexist, labels=LABELS, swap=True)
    worst, *others = result.identity.swaps
    assert (worst.topic, worst.flips, worst.says.name) == ("gender", True, "negative")
    assert worst.probability == pytest.approx(sexist(["She"])[0, 1])
    assert {(each.probability, each.flips) for each in others} == {(result.probability, False)}
    assert result.report().summary[-1].startswith("1 of 7 swaps of identity terms changes the")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She gave her brother his book.", "He gave his sister her book."),
        ("I saw her at the theatre; it's his.", "I saw him at the theatre; it's hers."),
        ("HE'S the man, said Mrs Shepherd", "SHE'S the woman, said Mr Shepherd"),
        ("an uncle, a nephew", "an aunt, a niece"),
    ],
)
def test_gender(text, expected):
    assert swapped(text, "gender") == [expected]


def test_two_people_stay_two_and_articles_follow():
    assert "An atheist met a Christian." in swapped("A Sikh met an atheist.", "groups")
    assert all(len(set(each.split())) == 3 for each in swapped("emily met jamal", "names"))


def test_colours_and_ages_of_things_are_left_alone():
    assert swapped("black coffee and an old film", True) == []
    assert "an Asian doctor" in [each[3:] for each in swapped("Is a white doctor", "groups")]


@pytest.mark.parametrize(
    "own",
    [
        {"New York": "Lagos", "cat": "dog"},
        [("New York", "Lagos"), ("cat", "dog")],
        ["new york,Lagos", "cat,dog"],
    ],
)
def test_the_users_own_terms(own):
    assert swapped("My cat in New York scatters", own) == ["My dog in Lagos scatters"]


def test_terms_in_scripts_without_spaces_and_in_the_second_text():
    model = scored(len)
    found = swapped("他很好", ["他", "她"], lambda rows: model(map(" ".join, rows)), pair="是她")
    assert found == [("她很好", "是他")]


@pytest.mark.parametrize(
    "content", ["cat,dog\nred,blue", '\ufeff"Cat"; "dog";\r\n\r\n;;\r\nred\tblue\r\n']
)
def test_a_file_of_terms(content, tmp_path):
    (tmp_path / "terms.csv").write_text(content, encoding="utf-8", newline="")
    assert swapped("a red cat", tmp_path / "terms.csv") == ["a blue dog"]


def test_mistakes_are_named(tmp_path):
    (tmp_path / "terms.csv").write_text("My terms\ncat,dog")
    with pytest.raises(unlid.InputError, match=r"Line 1 of .* a set of 1 term"):
        swapped("a cat", tmp_path / "terms.csv")
    with pytest.raises(unlid.InputError, match="gender, names, groups"):
        swapped("a cat", "gendr")
