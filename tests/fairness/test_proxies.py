import numpy as np
import pandas as pd
import pytest

import unlid
from tests.tables import adult, loans


def test_planted_proxies_are_named_and_dropping_them_leaves_nothing():
    result = unlid.proxies(loans(), group="sex", drop=["score", "repaid"])
    assert [each.name for each in result.columns if each.is_proxy] == ["job", "income"]
    assert result.columns[0].alone.low < 0.85 < result.columns[0].alone.high
    assert [each.name for each in result.without] == ["job", "income"]
    assert result.without[-1].auc.low < 0.5 < result.without[-1].auc.high


def test_two_columns_that_only_tell_together():
    table = loans()[["town", "age", "job"]]
    result = unlid.proxies(table.assign(g=(table.age > 48) ^ (table.job == "nurse")), group="g")
    assert (
        {each.name for each in result.together}
        == {each.name for each in result.columns if each.is_proxy}
        == {"age", "job"}
    )
    assert max(each.alone.value for each in result.columns) < 0.55 < 0.99 < result.auc.value


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_attribute_is_not_recovered(seed):
    table = loans(1500, seed)
    result = unlid.proxies(table.assign(town=np.roll(table.town, 1)), group="town", seed=seed)
    assert not any([result.recovered, *(each.is_proxy for each in result.columns)])
    assert "not found" in result.report().finding


def test_adult(shared):
    result = unlid.proxies(adult(shared), group="sex", drop=["income", "test", "race"])
    assert (result.auc.value, result.columns[0].name) == (pytest.approx(0.93, abs=0.015), "role")


@pytest.mark.parametrize("name", ["town", "zip"])
def test_hundreds_of_places_give_a_group_away(name):
    generator = np.random.default_rng(0)
    place, leaning = generator.integers(0, 400, 3000), generator.choice([0.05, 0.95], 400)
    column = place + 10_000 if name == "zip" else [f"place {at}" for at in place]
    table = pd.DataFrame(
        {name: column, "race": np.where(generator.random(3000) < leaning[place], "a", "b")}
    )
    assert unlid.proxies(table.assign(x=generator.normal(size=3000)), group="race").auc.value > 0.9


def test_one_small_group_that_is_given_away_is_the_finding():
    race = np.random.default_rng(0).choice([*"abcdefg"], 3000, p=[0.162] * 6 + [0.028])
    assert (
        "the “race” “g”"
        in unlid.proxies(pd.DataFrame({"race": race, "land": race == "g"}), group="race").finding
    )
