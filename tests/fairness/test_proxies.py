import numpy as np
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
