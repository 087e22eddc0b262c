import pickle
import subprocess
import sys

import catboost as cb
import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from tests.models.trees.cases import check, numbers, target
from unlid.errors import InputError
from unlid.models.trees.loading import as_trees, is_tree_file, open_tree_file

QUIET = {"iterations": 2, "verbose": 0, "allow_writing_files": False}
MAKERS = {
    "xgboost": lambda: xgb.XGBRegressor(n_estimators=2),
    "lightgbm": lambda: lgb.LGBMRegressor(n_estimators=2, verbose=-1),
    "catboost": lambda: cb.CatBoostRegressor(**QUIET),
    "tree": DecisionTreeRegressor,
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=2),
}


def saved(library, path):
    model = MAKERS[library]().fit(numbers(), target(numbers()))
    getattr(model, "booster_", model).save_model(str(path))
    return path


@pytest.mark.parametrize("make", [*MAKERS.values(), xgb.Booster, RandomForestClassifier])
def test_an_unfitted_model_is_refused(make):
    with pytest.raises(InputError, match="has not been fitted"):
        as_trees(make())


@pytest.mark.parametrize("make", MAKERS.values())
def test_the_model_and_the_inputs_are_not_changed(make):
    model, inputs = make().fit(numbers(), target(numbers())), np.asfortranarray(numbers(1))
    before = dict(vars(model))
    found = as_trees(model)
    found.raw(inputs), found.encode(inputs)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
    assert inputs.flags.writeable
    np.testing.assert_array_equal(inputs, numbers(1))


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBClassifier(n_estimators=2),
        xgb.XGBRegressor(n_estimators=2),
        cb.CatBoostRegressor(**QUIET, loss_function="MultiRMSE"),
        cb.CatBoostClassifier(**QUIET, loss_function="MultiLogloss"),
        RandomForestClassifier(2),
    ],
)
def test_several_targets_are_refused(model):
    model.fit(numbers(), (numbers()[:, 2:] > 0).astype(int))
    with pytest.raises(InputError, match="several targets"):
        as_trees(model)


def test_a_subclass_counts_unless_it_predicts_in_its_own_way():
    class Named(xgb.XGBRegressor):
        pass

    class Clipped(xgb.XGBRegressor):
        def predict(self, inputs):
            return super().predict(inputs).clip(0)

    model = Named(n_estimators=2).fit(numbers(), target(numbers()))
    assert check(model, numbers(1), model.predict(numbers(1))).name == "Named"
    assert as_trees(Clipped(n_estimators=2).fit(numbers(), target(numbers()))) is None


def test_no_library_is_imported_to_say_no(tmp_path):
    program = (
        "import sys, pathlib; from unlid.models.trees.loading import as_trees, is_tree_file;"
        "assert as_trees(len) is None and is_tree_file(pathlib.Path(sys.argv[1]));"
        "assert not {'xgboost', 'lightgbm', 'catboost', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    path = saved("xgboost", tmp_path / "model.json")
    subprocess.run([sys.executable, "-c", program, path], check=True)


@pytest.mark.parametrize(
    "content",
    [b"", pickle.dumps({"learner": 1}), b"PK\x03\x04", b'{"model_type": "bert"}', b"tree"],
)
def test_other_files(tmp_path, content):
    (path := tmp_path / "model.json").write_bytes(content)
    assert not any(map(is_tree_file, [path, tmp_path, tmp_path / "absent.json"]))
    with pytest.raises(InputError, match="is not a model"):
        open_tree_file(path)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_a_file_cut_short_or_without_its_library(tmp_path, monkeypatch, library):
    path = saved(library, tmp_path / "model.json")
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match=r"could not open|cut short"):
        open_tree_file(path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=f"pip install {library}"):
        open_tree_file(path)
