import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwood.sorting.lists import FLAG_BITS, MISSING, NEW_VALUE
from boxwood.sorting.presort import dense_lists


def assert_listed_in_order(table):
    lists = dense_lists(table, threads=2)
    for column, entries, n_values in zip(
        table.T, lists.entries.reshape(table.shape[::-1]), lists.n_values, strict=True
    ):
        order = np.argsort(column, kind="stable")
        values = column[order]
        is_new = np.append(True, (values[1:] != values[:-1]) & ~np.isnan(values[:-1]))
        np.testing.assert_array_equal(entries >> FLAG_BITS, order)
        np.testing.assert_array_equal(entries & NEW_VALUE > 0, is_new)
        np.testing.assert_array_equal(entries & MISSING > 0, np.isnan(values))
        assert n_values == is_new.sum()


@given(st.lists(st.floats() | st.sampled_from([1.0, np.nextafter(1, 2), np.nextafter(1, 0), -0.0, 0.0]), min_size=1))
def test_any_floats(values):
    assert_listed_in_order(np.array(values)[:, None])


@pytest.mark.parametrize("order", ["C", "F"])
def test_columns_that_differ_only_in_their_last_bits(order):
    rng = np.random.default_rng(0)
    steps = [rng.integers(0, spread, 40_000) for spread in (1, 3, 1000, 10**6, 10**9)]
    columns = [sign * (1e15 + step / 8) for step in steps for sign in (1, -1)] + [step - 2.0 for step in steps]
    table = np.array(np.column_stack(columns), order=order)
    table[::50, ::2] = np.nan
    assert_listed_in_order(table)
