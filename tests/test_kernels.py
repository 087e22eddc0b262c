import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unlid.kernels import no_alloc_kernel
from unlid.language.sorting import counting_sort


def _head(values):
    return values[:1][0]


def test_numba_still_honours_its_private_switch_for_reference_counts():
    compiled = no_alloc_kernel(_head)
    assert compiled(np.array([7, 8])) == 7
    assert not compiled.overloads[compiled.signatures[0]].target_context.enable_nrt


@given(st.lists(st.integers(-3, 5), min_size=1, max_size=40), st.sampled_from([0, -1]))
def test_the_counting_sort_equals_pythons(keys, offset):
    positions = range(len(keys) - 1, 0, -1)
    ordered, starts = counting_sort(np.int32(keys), np.int32(positions), offset, 6)
    kept = [position for position in positions if keys[position + offset] >= 0]
    assert ordered.tolist() == sorted(kept, key=lambda position: keys[position + offset])
    assert starts.tolist() == [sum(keys[p + offset] < key for p in kept) for key in range(7)]
