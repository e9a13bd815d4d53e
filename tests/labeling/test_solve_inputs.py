"""What users bring, given to `solve`: the tests of the moves, and the bound as well."""

import numpy as np
import pytest
from labeling import test_inputs
from labeling_lp_cases import noisy_grid

from coupled_depth import labeling as ml

globals().update({k: v for k, v in vars(test_inputs).items() if k.startswith("test_")})


@pytest.fixture
def move():
    "The gap is small, so that equally good labelings are equal."

    def solve(problem, **options):
        result = ml.solve(problem, gap=1e-6, **options)
        other = ml.hierarchical_move(problem).energy
        assert -np.inf < result.lower_bound <= other and 0 <= result.gap <= 1
        return result

    return solve


@pytest.mark.parametrize("scale", [1e-100, 1e-9, 1e12, 1e100])
def test_any_scale_is_solved_where_cuts_are_needed(scale):
    p = noisy_grid(30, 4)
    plain = ml.solve(p)
    found = ml.solve(
        ml.Problem(scale * p.unary, p.edges, scale * p.weights, p.distance)
    )
    assert found.stopped == "gap" and len(found.history) > 18
    assert found.lower_bound <= scale * plain.energy
    assert p.energy(found.labels) == pytest.approx(plain.energy, rel=0.005)


def test_a_bad_start_is_named():
    problem = noisy_grid(2, 3)
    for init, message in [
        ([[0, 1], [3, 0]], r"init\[1, 0\] is 3"),
        ([0], "init has shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            ml.solve(problem, init=init)
