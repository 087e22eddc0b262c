"""Whatever the source imports is declared, and does not just come along with another package."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [
    own for name, own in PROJECT["optional-dependencies"].items() if name not in ("dev", "bench")
]
FOR_USERS = [Requirement(line) for lines in (PROJECT["dependencies"], *EXTRAS) for line in lines]
NOT_REQUIRED = {
    "compression",  # In the standard library from Python 3.14.
    *("catboost", "lightgbm", "xgboost"),  # Imported only for the user's own model of that library.
    "pandas",  # For a model that was fitted on a frame, with a message if it is missing.
    "polars",  # Imported only for the user's own Polars frame.
    "shap",  # Imported only to hand values to its plots.
    "spacy",  # Imported only for a tagger that the user names, with a message if it is missing.
}


def imported_packages():
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in FOR_USERS}
    providers = packages_distributions()
    undeclared = {
        package
        for package in {*imported_packages()} - {"unlid", *sys.stdlib_module_names, *NOT_REQUIRED}
        if declared.isdisjoint(map(canonicalize_name, providers.get(package, [package])))
    }
    assert undeclared == set()


def test_every_dependency_has_a_lowest_version():
    assert [str(each) for each in FOR_USERS if ">=" not in str(each.specifier)] == []
