import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from unlid.explanation.image.hypercolumns import Hypercolumns
from unlid.explanation.image.regions import paper_regions

GRID = (30, 40)


def random_maps(seed):
    generator = torch.Generator().manual_seed(seed)
    shapes = [(3, 15, 20), (4, 15, 20), (8, 7, 9), (16, 3, 4)]
    return [torch.randn(shape, generator=generator) + 5 for shape in shapes]


def materialised(maps):
    resized = [
        torch.nn.functional.interpolate(each[None], GRID, mode="bilinear")[0] for each in maps
    ]
    return torch.cat(resized).flatten(1).T.double().numpy()


def inertia(points, labels):
    return sum(
        points[labels == each].var(0).sum() * (labels == each).sum() for each in np.unique(labels)
    )


@given(seed=st.integers(0, 1000), count=st.integers(2, 10))
def test_the_factored_form_equals_lloyds_on_materialised_hypercolumns(seed, count):
    maps = random_maps(seed)
    points = materialised(maps)
    start = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    plain = KMeans(count, init=start, n_init=1, tol=0, algorithm="lloyd").fit(points)
    middle = torch.cat([each.mean((1, 2)) for each in maps])  # Hypercolumns are kept centred.
    labels, centres = Hypercolumns(maps).lloyd(
        torch.tensor(start).float() - middle, GRID, tolerance=0
    )
    np.testing.assert_array_equal(labels.flatten(), plain.labels_)
    np.testing.assert_allclose(centres + middle, plain.cluster_centers_, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_regions_are_as_tight_as_scikit_learns(seed):
    maps = random_maps(seed)
    points = materialised(maps)
    labels = paper_regions(Hypercolumns(maps), 10, GRID, torch.Generator().manual_seed(0))
    theirs = np.mean([KMeans(10, random_state=each).fit(points).inertia_ for each in range(5)])
    assert inertia(points, labels.flatten().numpy()) < 1.01 * theirs


def test_pixels_that_are_all_alike_make_one_region():
    labels = paper_regions(Hypercolumns([torch.ones(4, 5, 5)]), 10, GRID, torch.Generator())
    assert labels.unique().tolist() == [0]
