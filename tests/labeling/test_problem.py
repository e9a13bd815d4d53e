"""Problems, distances and energies: what is accepted, and what is refused."""

import networkx as nx
import numpy as np
import pytest
from labeling_cases import energies, random_problem

from coupled_depth import labeling as ml

UNARY, POTTS = np.array([[0.0, 3], [2, 0], [1, 1]]), ml.potts(2)


def test_energy_agrees_with_numpy():
    rng = np.random.default_rng(0)
    problem, labelings = random_problem(rng, "metric"), rng.integers(5, size=(20, 6))
    assert np.allclose([*map(problem.energy, labelings)], energies(problem, labelings))


@pytest.mark.parametrize("shape", [(5,), (1, 4), (4, 1), (3, 4), (2, 3, 4)])
def test_grid_has_one_array_of_weights_an_axis(shape):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=shape)
    steps = [np.abs(np.diff(labels, axis=k)) for k in range(len(shape))]
    weights = [rng.random(step.shape) for step in steps]
    problem = ml.Problem.grid(np.zeros((*shape, 4)), ml.truncated_linear(4), weights)
    expected = sum((w * step).sum() for w, step in zip(weights, steps))
    assert problem.energy(labels) == pytest.approx(expected)


def test_duplicate_edges_add_and_loops_cost_nothing():
    problem = ml.Problem(UNARY, [(0, 1), (1, 0), (2, 2)], [1, 10, 100], POTTS)
    assert problem.energy([0, 1, 1]) == 1 + 11


def test_networkx_nodes_are_rows_or_taken_in_order():
    numbered = nx.Graph([(2, 0, {"w": 5}), (0, 1, {"w": 7})])
    named = nx.MultiGraph(
        [("a", "b", {"w": 5}), ("a", "b", {"w": 2}), ("c", "c", {"w": 1})]
    )
    assert ml.Problem(0 * UNARY, numbered, "w", POTTS).energy([0, 0, 1]) == 5
    assert ml.Problem(0 * UNARY, named, "w", POTTS).energy([0, 1, 1]) == 7
    with pytest.raises(ValueError, match="no attribute 'length'"):
        ml.Problem(UNARY, numbered, "length", POTTS)
    with pytest.raises(ValueError, match="graph of 4 nodes, unary has 3 rows"):
        ml.Problem(UNARY, nx.path_graph(4), 1, POTTS)


def test_later_changes_to_the_inputs_do_not_reach_the_problem():
    given = UNARY.copy(), np.int32([[0, 1]]), np.array([2.0]), POTTS.copy()
    problem = ml.Problem(*given)
    for array in given:
        array += 99
    assert problem.energy([0, 1, 0]) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"unary": [[0, 1], [np.nan, 0], [0, 0]]}, r"unary\[1, 0\] is nan"),
        ({"unary": [[0, -np.inf]] * 3}, r"unary\[0, 1\] is -inf"),
        ({"unary": [[0, 1], [0, 1], [np.inf] * 2]}, r"unary\[2\] is inf: every label"),
        ({"unary": [0, 1]}, r"unary has shape \(2,\)"),
        ({"unary": np.zeros((0, 2))}, r"unary has shape \(0, 2\)"),
        ({"unary": [[0, 1], [2]]}, "unary must be a rectangular array"),
        ({"unary": UNARY * 1j}, "unary must be .* real numbers"),
        ({"unary": np.zeros((3, 4))}, r"\(3, 4\) and distance \(2, 2\)"),
        ({"edges": [(0, 1), (1, 3)]}, r"edges\[1, 1\] is 3"),
        ({"edges": [(0, 1), (-1, 2)]}, r"edges\[1, 0\] is -1"),
        ({"edges": [(0, 2**32 + 1)]}, r"edges\[0, 1\] is 4294967297"),
        ({"edges": [(0, 1.5)]}, r"edges\[0, 1\] is 1.5: it must be a whole number"),
        ({"edges": [(0, 1), (2,)]}, "edges must be a rectangular array"),
        ({"edges": [(0, 1, 2), (1, 2, 0)]}, r"edges has shape \(2, 3\)"),
        ({"weights": [1, -1]}, r"weights\[1\] is -1.0"),
        ({"weights": np.nan}, "weights is nan"),
        ({"weights": [1, np.inf]}, r"weights\[1\] is inf"),
        ({"weights": [1, 1, 1]}, r"weights has shape \(3,\).*\(2,\)"),
        ({"distance": [[0, 1], [2, 0]]}, r"distance\[0, 1\] is 1.0: .* symmetric"),
        ({"distance": [[0, 1], [1, 1]]}, r"distance\[1, 1\] is 1.0: .* itself"),
        ({"distance": [[0, -1], [-1, 0]]}, r"distance\[0, 1\] is -1.0"),
        ({"distance": [[0, 1]]}, r"distance has shape \(1, 2\)"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"unary": UNARY, "edges": [(0, 1), (1, 2)], "weights": 1, "distance": POTTS}
    with pytest.raises(ValueError, match=message):
        ml.Problem(**good | change)


def test_bad_grids_and_labelings_are_named():
    unary, down, right = np.zeros((3, 4, 2)), np.ones((2, 4)), np.ones((3, 3))
    with pytest.raises(ValueError, match=r"weights\[0\] has shape \(3, 3\).*\(2, 4\)"):
        ml.Problem.grid(unary, POTTS, (right, down))
    with pytest.raises(ValueError, match="weights has 3 parts"):
        ml.Problem.grid(unary, POTTS, np.ones((3, 4)))
    problem = ml.Problem.grid(unary, POTTS, (down, right))
    with pytest.raises(ValueError, match=r"labels has shape \(4, 3\).*\(3, 4\)"):
        problem.energy(np.zeros((4, 3), int))
    with pytest.raises(ValueError, match=r"init\[0, 0\] is 2"):
        ml.expansion(problem, init=np.full((3, 4), 2))


def test_round_off_in_a_distance_is_forgiven():
    thirds = ml.truncated_linear(30) / 3
    assert ml.is_metric(thirds) and ml.is_submodular(thirds)
    thirds[0, 2] += 1e-15
    assert ml.is_metric(thirds)
    thirds[0, 2] = thirds[2, 0] = 0.67
    assert not ml.is_metric(thirds)


def test_gap_ignores_constants_and_is_zero_where_bound_and_energy_meet():
    for constant in (0, 1e9):
        problem = ml.Problem(UNARY + np.c_[[constant, 0, 0]], [], 1, POTTS)
        assert problem.gap(constant + 5, constant + 4) == 0.25
        assert problem.gap(constant + 1, constant + 1) == 0


def test_a_probability_of_zero_is_safe():
    probabilities = [[1, 0], [0, 1]]
    for least, labels in [(1e-12, [0, 0]), (0, [0, 1])]:
        costs = ml.costs_from_probabilities(probabilities, least)
        result = ml.expansion(ml.Problem(costs, [(0, 1)], 100, POTTS))
        assert result.labels.tolist() == labels and np.isfinite(result.energy)


def test_matching_costs_against_the_definition():
    rng = np.random.default_rng(0)
    left, right = rng.integers(256, size=(2, 2, 7, 3), dtype=np.uint8)

    def miss(value, row, x):
        near = [
            (int(row[x]) + int(row[k])) // 2 for k in (max(x - 1, 0), x, min(x + 1, 6))
        ]
        return max(0, min(near) - int(value), int(value) - max(near))

    costs = ml.matching_costs(left, right, 9, power=2, cap=5000)
    for y, x, i in np.ndindex(costs.shape):
        total = 5000
        if i <= x:
            rows = zip(left[y].T, right[y].T)
            total = sum(
                min(miss(a[x], b, x - i), miss(b[x - i], a, x)) ** 2 for a, b in rows
            )
        assert costs[y, x, i] == min(total, 5000)
    with pytest.raises(ValueError, match="left is float64"):
        ml.matching_costs(left / 255, right, 9)
    with pytest.raises(ValueError, match=r"\(2, 7, 3\) and right \(2, 6, 3\)"):
        ml.matching_costs(left, right[:, 1:], 9)


def test_restoration_costs_do_not_wrap_around_or_see_holes():
    costs = ml.restoration_costs(np.uint8([[0, 9]]), [[True, False]])
    assert costs[0, 0, 255] == 255**2 and not costs[0, 1].any()


def test_repr_counts_in_the_singular_and_the_plural():
    one_edge = ml.Problem(np.zeros((2, 3)), [(0, 1)], 1, ml.potts(3))
    assert repr(one_edge) == "Problem(2 variables, 1 edge, 3 labels)"
    alone = ml.Problem(np.zeros((1, 1)), [], 1, [[0]])
    assert repr(alone) == "Problem(1 variable, 0 edges, 1 label)"


def test_a_volume_needs_its_channel_axis():
    volume = np.zeros((6, 7, 80), np.uint8)
    volume[..., 40:] = 200
    with pytest.raises(ValueError, match="channel_axis"):
        ml.contrast_weights(volume, 1)
    with pytest.raises(ValueError, match="channel_axis"):
        ml.matching_costs(volume[:3], volume[:3], 2)  # channels first
    weights = ml.contrast_weights(volume, 1, channel_axis=None)
    assert [w.shape for w in weights] == [(5, 7, 80), (6, 6, 80), (6, 7, 79)]
    assert np.array_equal(np.unique(np.nonzero(weights[2] == 1)[2]), [39])
    rgb = np.random.default_rng(0).integers(20, size=(5, 6, 3), dtype=np.uint8)
    first = ml.contrast_weights(np.moveaxis(rgb, -1, 0), 1, channel_axis=0)
    assert all(map(np.array_equal, first, ml.contrast_weights(rgb, 1)))
