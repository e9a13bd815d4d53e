"""What users bring, given to each of the moves."""

import networkx as nx
import numpy as np
import pytest
from labeling_cases import optimum, promised, random_problem

from coupled_depth import labeling as ml

MOVES = [ml.expansion, ml.complete_move, ml.interval_move, ml.hierarchical_move]
pytestmark = pytest.mark.parametrize("move", MOVES)
POTTS = ml.potts(2)


def arrays(seed=0):
    "A problem whose numbers every type holds exactly."
    rng = np.random.default_rng(seed)
    edges = np.array(nx.gnm_random_graph(30, 60, seed).edges)
    unary, weights = rng.integers(200, size=(30, 7)), rng.integers(30, size=60)
    return unary, edges, weights, ml.truncated_linear(7, 3).astype(int)


def test_small_integer_problems(move):
    assert move(ml.Problem([[5, 1], [5, 1]], [(0, 1)], 1, POTTS)).labels.tolist() == [
        1,
        1,
    ]
    for edge in [(0, 1), (1, 0)]:
        assert move(ml.Problem([[0, 3], [2, 0]], [edge], 9, POTTS)).labels.tolist() == [
            0,
            0,
        ]


@pytest.mark.parametrize(
    ("edges", "labels"),
    [([], [0, 1]), ([(1, 1)], [0, 1]), ([(0, 1)], [0, 1]), ([(0, 1), (1, 0)], [0, 0])],
)
def test_no_edges_loops_and_duplicates(move, edges, labels):
    assert (
        move(ml.Problem([[0, 3], [2, 0]], edges, 1.5, POTTS)).labels.tolist() == labels
    )


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda array: array.repeat(2, -1)[..., ::2],
        read_only,
        np.ndarray.tolist,
        np.uint8,
        np.float16,
        lambda array: array.astype(">f8"),
    ],
)
def test_any_layout_gives_the_same_result_and_is_left_alone(move, convert):
    given, init = [*map(convert, arrays())], convert(np.arange(30) % 7)
    expected = move(ml.Problem(*arrays()), init=np.arange(30) % 7)
    assert np.array_equal(move(ml.Problem(*given), init=init).labels, expected.labels)
    assert all(map(np.array_equal, [*given, init], [*arrays(), np.arange(30) % 7]))


def test_a_networkx_graph(move):
    unary, edges, weights, distance = arrays()
    graph = nx.Graph((a, b, {"w": w}) for (a, b), w in zip(edges, weights))
    expected = move(ml.Problem(unary, edges, weights, distance)).energy
    assert move(ml.Problem(unary, graph, "w", distance)).energy == expected


@pytest.mark.parametrize("scale", [1e-100, 1e-9, 1e12, 1e100])
def test_the_scale_of_the_costs_does_not_matter(move, scale):
    for seed in range(10):
        p = random_problem(np.random.default_rng(seed), "linear", n=30)
        scaled = ml.Problem(scale * p.unary, p.edges, scale * p.weights, p.distance)
        assert np.array_equal(move(scaled).labels, move(p).labels)


def test_huge_and_negative_costs_round_nothing_away(move):
    for seed in range(10):
        p = random_problem(np.random.default_rng(seed), "linear", n=30)
        expected = move(p).labels
        one, row, forbidden = p.unary.copy(), p.unary.copy(), p.unary.copy()
        one[3, expected[3]], forbidden[3, expected[3]] = 1e9, np.inf
        row[3] += 1e9
        found = [
            move(ml.Problem(unary, p.edges, p.weights, p.distance)).labels
            for unary in (row, p.unary - 1000, one, forbidden)
        ]
        assert np.array_equal(found[0], expected) and np.array_equal(found[1], expected)
        assert found[2][3] != expected[3] != found[3][3]
        assert p.energy(found[2]) == pytest.approx(p.energy(found[3]), rel=0.02)


@pytest.mark.parametrize("huge", [1e9, 1e18, 1e30])
def test_a_huge_weight_ties_two_variables_and_spoils_nothing_else(move, huge):
    for seed in range(10):
        p = random_problem(np.random.default_rng(seed), "potts", n=10, h=2)
        tied = ml.Problem(p.unary, p.edges, np.r_[huge, p.weights[1:]], p.distance)
        assert move(tied).energy == pytest.approx(optimum(tied)[0])


def test_an_optimum_of_zero_and_all_ties(move):
    result = move(ml.Problem.grid(np.zeros((4, 5, 3)), ml.potts(3)))
    assert result.energy == 0 and result.labels.shape == (4, 5)


def test_labels_at_distance_zero(move):
    distance = ml.potts(3)[[0, 1, 0, 2]][:, [0, 1, 0, 2]]
    problem = ml.Problem([[0, 9, 9, 9], [9, 9, 0, 9]], [(0, 1)], 1, distance)
    assert move(problem).labels.tolist() == [0, 2]
    problem = ml.Problem(problem.unary, [(0, 1)], 1, 0 * distance)
    assert move(problem).energy == 0


def test_a_squared_distance(move):
    rng = np.random.default_rng(0)
    problem = ml.Problem.grid(rng.uniform(0, 9, (2, 3, 5)), ml.truncated_quadratic(5))
    exact = move in (ml.complete_move, ml.interval_move)
    bound = 1 if exact else ml.interval_bound(problem.distance, 1)
    assert move(problem).energy <= promised(problem, bound)


def test_forbidden_labels_are_never_chosen(move):
    rng = np.random.default_rng(0)
    for kind in ["linear", "quadratic"] * 10:
        problem = random_problem(rng, kind, n=20, forbidden=0.7)
        for options in ({}, {"init": np.zeros(20, int)}, {"time_limit": 0}):
            assert np.isfinite(move(problem, **options).energy)


def test_one_label_one_variable_and_separate_components(move):
    assert move(ml.Problem([[2], [3]], [(0, 1)], 1, [[0]])).energy == 5
    assert move(ml.Problem([[2, 1, 3]], [], 1, ml.potts(3))).labels.tolist() == [1]
    apart = ml.Problem([[0, 5], [1, 0], [5, 0], [0, 1]], [(0, 1), (2, 3)], 9, POTTS)
    assert move(apart).labels.tolist() == [0, 0, 1, 1]


def test_the_boundary_falls_on_the_weak_edge(move):
    unary = [[[0, np.inf], [0, 0], [0, 0], [np.inf, 0]]]
    strip = ml.Problem.grid(unary, POTTS, (np.zeros((0, 4)), [[9, 0.1, 9]]))
    assert move(strip).labels.tolist() == [[0, 0, 1, 1]]


def test_a_start_is_never_made_worse(move):
    rng = np.random.default_rng(0)
    for kind in ["semi-metric", "quadratic", "metric"] * 5:
        problem = random_problem(rng, kind)
        least, best = optimum(problem)
        assert move(problem, init=best).energy == pytest.approx(least)


def test_no_time_at_all_returns_the_start(move):
    problem, init = ml.Problem(*arrays()), np.arange(30) % 7
    result = move(problem, init=init, time_limit=0)
    assert result.stopped == "time limit" and np.array_equal(result.labels, init)
    with pytest.raises(ValueError, match="time_limit is -1"):
        move(problem, time_limit=-1)
