"""The vector operations, compiled, against their definitions in numpy."""

from pathlib import Path

import numpy as np
import pytest
from numba.core.errors import TypingError
from processes import python

from coupled_depth.core import simd as lanes
from coupled_depth.core import tiles
from coupled_depth.core.jit import kernel

RNG = np.random.default_rng(0)
DOUBLES = RNG.random(40)


def every_operation(values, some, count, out):
    x, y = lanes.load(values, 3), lanes.load_some(some, 1, count)
    lanes.store(out, 0, lanes.lesser(x * 2.0 - lanes.every(0.25), y + 0.5))
    lanes.store(out, 8, lanes.up(x, x * x) + lanes.down(x - 1.0, x + x))
    lanes.store(out, 16, lanes.lesser(y, 0.5))
    return lanes.least(y), lanes.find(x, lanes.least(x)), lanes.find(x, -1.0)


def both_tiles(table):
    tiles.update_tile(table, 12, 16, 2, 9)
    tiles.update_row(table, 10, 16, 0, 10)


def test_compiled_operations_agree_with_numpy():
    compiled = kernel(every_operation)
    for kind in (np.float32, np.float64):
        for count in range(9):
            given, out = (
                (DOUBLES.astype(kind), DOUBLES[: count + 1], count),
                np.zeros((2, 24), kind),
            )
            assert compiled(*given, out[0]) == every_operation(*given, out[1])
            np.testing.assert_allclose(*out, 1e-14)
    table = RNG.random((18, 32), np.float32)
    expected = table.copy()
    kernel(both_tiles)(table)
    both_tiles(expected)
    np.testing.assert_allclose(table, expected, 1e-5)


def test_they_agree_on_a_processor_with_no_wide_vectors():
    source = "import core.test_simd as t; t.test_compiled_operations_agree_with_numpy()"
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert (
        python(source + "; print('agree')", Path(__file__).parents[1], **generic)
        == "agree"
    )


@pytest.mark.parametrize(
    ("place", "array"),
    [
        (0, DOUBLES[::2]),
        (0, np.arange(40)),
        (0, np.ones((8, 8), order="F")),
        (1, DOUBLES.astype(np.float32)),
        (1, DOUBLES[::-1]),
        (3, np.zeros(48)[::2]),
        (3, np.broadcast_to(DOUBLES, 40)),
    ],
)
def test_other_arrays_are_a_typing_error(place, array):
    given = [DOUBLES, DOUBLES, 3, np.zeros(24)]
    given[place] = array
    with pytest.raises(TypingError):
        kernel(every_operation)(*given)


@pytest.mark.parametrize("table", [np.ones((18, 32)), np.ones((18, 64), "f4")[:, ::2]])
def test_other_tables_are_a_typing_error(table):
    with pytest.raises(TypingError):
        kernel(both_tiles)(table)
