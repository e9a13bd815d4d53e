"""Model files, against energies that are summed straight from their tables."""

import gzip
import io
import itertools
import lzma
import math
import tracemalloc
import warnings
import zipfile

import h5py
import numpy as np
import pytest

from coupled_depth import labeling as ml
from coupled_depth.labeling.formats import uai

TINY = "MARKOV\n2\n2 2\n2\n1 0\n2 0 1\n\n2\n0.2 0.8\n\n4\n9 1 2 9\n"
OPTIMA = {
    "Segmentation_11.uai": 56.036789,
    "Segmentation_12.uai": 24.233552,
    "triplepoint4-plain-ring.h5": 484.590667,
}


def disguised(seed, n=4):
    "(variables, costs) for each factor of a metric problem, in no helpful order."
    rng = np.random.default_rng(seed)
    h = rng.integers(1, 5)
    points = rng.random((h, 2))
    distance = np.linalg.norm(points[:, None] - points, axis=2) ** rng.choice([1, 2])
    factors = [((), rng.normal(size=()))]
    factors += [((a,), rng.normal(size=h)) for a in rng.integers(n, size=n)]
    for pair in rng.integers(n, size=(6, 2)):
        terms = rng.normal(size=(h, 1)) + rng.normal(size=h)
        factors.append((tuple(pair), rng.choice([0, 0.3, 5]) * distance + terms))
    return n, h, [factors[k] for k in rng.permutation(len(factors))]


def as_uai(n, h, factors, digits=17):
    rows = [["MARKOV"], [n], [h] * n, [len(factors)]]
    rows += [[len(scope), *scope] for scope, _ in factors]
    for _, costs in factors:
        rows += [[costs.size], [f"{p:.{digits}g}" for p in np.exp(-costs.ravel())]]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def write_opengm(path, n, h, factors):
    "A factor's costs are an array, or (kind, p, q)."
    kinds = {16001: [], 16006: [], 16000: [], 16005: [], 16003: []}
    listed = []
    for scope, costs in factors:
        if isinstance(costs, tuple):
            kind, stored = costs[0], ([h, h], costs[1:])
        else:
            kind, stored = 16000, ([costs.ndim, *costs.shape], costs.ravel("F"))
        listed += [len(kinds[kind]), list(kinds).index(kind), len(scope), *scope]
        kinds[kind].append(stored)
    counts = [x for kind, functions in kinds.items() for x in (kind, len(functions))]
    with h5py.File(path, "w") as file:
        file["gm/header"] = np.uint64([2, 0, n, len(factors), len(kinds), *counts, 1])
        file["gm/numbers-of-states"] = np.uint64([h] * n)
        file["gm/factors"] = np.uint64(listed)
        for kind, functions in kinds.items():
            for name, parts in zip(["indices", "values"], zip(*functions)):
                file[f"gm/function-id-{kind}/{name}"] = np.concatenate(parts)
    return path


def worst_difference(problem, n, h, factors):
    assert problem.unary.shape == (n, h)
    worst = 0
    for x in itertools.product(range(h), repeat=n):
        energy = sum(costs[tuple(x[a] for a in scope)] for scope, costs in factors)
        if problem.energy(x) != energy:
            worst = np.maximum(worst, abs(problem.energy(x) - energy))
    return worst


@pytest.fixture
def read(tmp_path):
    def from_content(content, name="a.uai", **options):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(data)
        return ml.read_problem(tmp_path / name, **options)

    return from_content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
def test_every_labeling_has_the_files_energy(read, tmp_path, seed):
    model = disguised(seed)
    assert worst_difference(read(as_uai(*model)), *model) < 1e-12
    problem = ml.read_problem(write_opengm(tmp_path / "a.h5", *model))
    assert worst_difference(problem, *model) < 1e-12


@pytest.mark.parametrize(
    ("function", "table"),
    [
        ((16006, 1.5, 4.0), 1.5 + 2.5 * ml.potts(4)),
        ((16003, 2.0, 3.0), 3 * ml.truncated_linear(4, 2)),
        ((16005, 5.0, 0.5), 0.5 * ml.truncated_quadratic(4, 5)),
        ((16005, np.inf, 2.0), 2 * ml.truncated_quadratic(4)),
    ],
)
def test_opengm_functions_mix_with_tables(tmp_path, function, table):
    others = [((1,), np.arange(4.0)), ((2, 1), 7 * table + np.arange(4))]
    path = write_opengm(tmp_path / "a.h5", 3, 4, [((0, 1), function), *others])
    factors = [((0, 1), table), *others]
    assert worst_difference(ml.read_problem(path), 3, 4, factors) < 1e-12


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ((16006, 1.0, 0.0), "factor 1 .* repulsive"),
        ((16003, 2.0, -1.0), "factor 1 .* repulsive"),
        ((16003, 2.0, 1.0), "factor 0 .* another distance than factor 1"),
        ((16006, 0.0, np.inf), "factor 1 .* forbids a pair"),
        ((16006, np.nan, 1.0), "NaN"),
        ((16001, 0.0, 0.0), "factor 1 .* kind 16001"),
    ],
)
def test_opengm_refusals_name_the_factor(tmp_path, function, message):
    factors = [((0, 1), (16006, 0.0, 1.0)), ((1, 2), function)]
    with pytest.raises(ValueError, match=message):
        ml.read_problem(write_opengm(tmp_path / "a.h5", 3, 4, factors))


def test_rounded_tables_are_accepted_and_the_stated_error_holds(read):
    model = disguised(0)
    with pytest.warns(UserWarning, match="may be off by") as heard:
        problem = read(as_uai(*model, digits=5))
    stated = float(str(heard[0].message).split()[-1])
    stored = plain_parse(as_uai(*model, digits=5))
    assert 0 < worst_difference(problem, *stored) <= stated < 2e-3
    with pytest.raises(ValueError, match="raise the tolerance"):
        read(as_uai(*model, digits=3))
    with pytest.warns(UserWarning, match="may be off by"):
        read(as_uai(*model, digits=3), tolerance=0.03)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.uai", TINY.replace("\n", "\r\n")),
        ("a.uai", TINY.replace("\n", "\r")),
        ("a.uai", TINY.replace(" ", "\t ").replace("\n", "\n \n")),
        ("a.uai", TINY.replace("\n", " ")),
        ("A.UAI", "\ufeff\n" + TINY.lower()),
        ("a.uai", TINY.replace("MARKOV", "BAYES").replace("0.2", "+2.0E-001")),
        ("a.uai.gz", gzip.compress(TINY.encode(), mtime=0)),
        ("a.uai.xz", lzma.compress(TINY.encode())),
    ],
)
def test_uai_however_it_is_saved(read, name, content):
    problem = read(content, name)
    potentials = [math.exp(-problem.energy(x)) for x in np.ndindex(2, 2)]
    assert np.allclose(potentials, [1.8, 0.2, 1.6, 7.2], rtol=1e-14)


@pytest.mark.filterwarnings("ignore:the tables are rounded")
@pytest.mark.parametrize("digits", [6, 17])
def test_a_whole_distance_comes_back_exactly(read, digits):
    distance = ml.truncated_linear(9, 5)
    factors = [((0, 1), 0.7 * distance + np.arange(9) / 7)]
    assert np.array_equal(read(as_uai(2, 9, factors, digits)).distance, distance)


def test_numbers_that_straddle_blocks_are_whole_and_lines_are_counted(read):
    rng = np.random.default_rng(0)
    problem = ml.Problem.grid(rng.random((100, 100, 3)), ml.potts(3), 0.3)
    text = "".join(uai.format_uai(problem))
    assert len(text) > 2**21 and np.allclose(read(text).unary, problem.unary, 0, 1e-14)
    lines = text.count("\n")
    with pytest.raises(ValueError, match=f"line {lines + 1} has 'end'"):
        read(text + "end\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "does not begin with MARKOV"),
        ("MARKOV\n", "cut short"),
        ("MARKOV 0 0\n", "no variables"),
        ("MARKOV 1 0 0\n", "no whole number of labels"),
        ("MARKOV 2 2 3 0\n", "variable 1 has 3 labels and variable 0 has 2"),
        ("MARKOV 3 2 2 2 1 3 0 1 2 8 1 1 1 1 1 1 1 1\n", "factor 0 joins 3 variables"),
        (TINY.replace("2 0 1", "2 0 2"), "factor 1 names variable 2"),
        (TINY.replace("0.2", "0,2"), "line 9 has '0,2'"),
        (TINY.replace("0.2", "-0.2"), "factor 0 has the potential -0.2"),
        (TINY.replace("1 2 9", "1 nan 9"), "factor 1 has the potential nan"),
        (TINY.replace("0.2 0.8", "0 0"), r"unary\[0\].*every label"),
        (TINY.replace("9 1 2 9", "9 0 0 9"), "factor 1 .* forbids a pair"),
        (TINY.replace("9 1 2 9", "1 9 9 1"), "factor 1 .* repulsive"),
        (TINY.replace("4\n9 1", "3\n1"), "factor 1 has 3 entries and needs 4"),
        (TINY + "2 1 1\n", "goes on after"),
        (TINY.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_uai_refusals_name_the_file_and_the_place(read, content, message):
    with pytest.raises(ValueError, match=rf"a\.uai.*{message}"):
        read(content)


def test_a_potential_of_zero_forbids_its_label(read):
    assert ml.solve(read(TINY.replace("0.8", "0"))).labels.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("MARKOV 1000000000 2 2\n", "1,000,000,000 variables"),
        ("MARKOV 99000000 2 2\n", "cut short"),
        ("MARKOV 1 1000000000 0\n", "1,000,000,000 labels"),
        ("MARKOV 1 2 1e15 1 0\n", "cut short"),
        ("MARKOV 1 2 1 1 0 1e15 1 1\n", "cut short"),
        ("MARKOV 250000 " + "4096 " * 250000 + "0\n", "1,024,000,000 unary costs"),
    ],
    ids=range(6),
)
def test_huge_claims_are_refused_with_nothing_allocated(read, content, message):
    read(TINY)
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        read(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


def test_huge_claims_of_binary_files_are_refused(tmp_path):
    with h5py.File(write_opengm(tmp_path / "a.h5", *disguised(0)), "a") as file:
        del file["gm/factors"]
        file.create_dataset("gm/factors", (10**12,), "u8", chunks=(8,))
    with pytest.raises(ValueError, match="1,000,000,000,000 numbers in factors"):
        ml.read_problem(tmp_path / "a.h5")
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**4)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        for name in ["unary.npy", "distance.npy"]:
            archive.writestr(name, header.getvalue())
    with pytest.raises((ValueError, MemoryError), match=r"a\.npz"):
        ml.read_problem(tmp_path / "a.npz")


def plain_parse(text):
    "The format as its definition reads, word by word."
    words = map(float, text.split()[1:])

    def record():
        return np.array([next(words) for _ in range(int(next(words)))])

    counts = record().astype(int)
    scopes = [record().astype(int) for _ in range(int(next(words)))]
    with np.errstate(divide="ignore"):
        factors = [(s, -np.log(record()).reshape(counts[s])) for s in scopes]
    assert next(words, None) is None
    return len(counts), counts[0], factors


def altered(data, rng, alphabet):
    data, at = bytearray(data), rng.integers(len(data) // rng.choice([1, 8]))
    new = bytes([rng.choice(alphabet)])
    ends = [(len(data), b""), (at + 1, b""), (at + 1, new), (at, new), (at, new * 12)]
    end, new = ends[rng.integers(len(ends))]
    data[at:end] = new
    return bytes(data)


@pytest.mark.parametrize("seed", range(6))
def test_an_altered_uai_file_is_read_as_it_stands_or_refused(read, seed):
    rng, whole, accepted = np.random.default_rng(seed), as_uai(*disguised(seed, 3)), 0
    for _ in range(250):
        data = altered(whole.encode(), rng, list(b"0123456789 \n.-ex\0\xff"))
        try:
            with warnings.catch_warnings(record=True) as heard:
                warnings.simplefilter("always")
                problem = read(data)
        except ValueError as error:
            assert "a.uai" in str(error) and "\n" not in str(error)
            continue
        said = [str(warning.message) for warning in heard]
        allowed = sum(float(s.split()[-1]) for s in said if "off by" in s)
        difference = worst_difference(problem, *plain_parse(data.decode()))
        assert difference <= 1e-9 + 1.05 * allowed
        accepted += 1
    assert 10 < accepted < 240


def test_no_truncation_of_a_uai_file_passes_in_silence(read):
    whole = as_uai(*disguised(1, 3))
    for size in range(len(whole)):
        with warnings.catch_warnings(), pytest.raises((ValueError, UserWarning)):
            warnings.simplefilter("error")
            read(whole[:size])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.uai.gz", "a.uai.xz", "a.uai.bz2", "a.npz", "a.h5"])
def test_damaged_binary_files_are_named_in_one_line(read, tmp_path, name):
    model, rng, refused = disguised(0, 3), np.random.default_rng(0), 0
    if name == "a.h5":
        write_opengm(tmp_path / name, *model)
    else:
        ml.write_problem(tmp_path / name, read(as_uai(*model), "whole.uai"))
    whole = (tmp_path / name).read_bytes()
    for _ in range(200):
        try:
            problem = read(altered(whole, rng, 256), name)
        except ValueError as error:
            assert name in str(error) and "\n" not in str(error)
            refused += 1
        else:  # HDF5 alone has no checksum
            assert name == "a.h5" or worst_difference(problem, *model) < 1e-12
    assert refused > 50


@pytest.mark.parametrize("name", ["a.uai", "a.uai.gz", "a.uai.xz", "A.NPZ"])
def test_a_written_problem_comes_back(tmp_path, name):
    rng = np.random.default_rng(0)
    unary, weights = (
        rng.normal(size=(2, 3, 4)),
        (rng.random((1, 3)), rng.random((2, 2))),
    )
    unary[0, 1, 2] = np.inf
    problem = ml.Problem.grid(unary, ml.truncated_quadratic(4, 5), weights)
    ml.write_problem(tmp_path / name, problem)
    back = ml.read_problem(tmp_path / name)
    for labels in rng.integers(4, size=(50, 6)):
        assert back.energy(labels) == pytest.approx(problem.energy(labels), abs=1e-12)
    assert back.shape == ((2, 3) if name == "A.NPZ" else (6,))


def test_costs_that_uai_cannot_hold_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(ValueError, match="cannot hold a cost of 1000"):
        ml.write_problem(
            tmp_path / "a.uai", ml.Problem([[0, 1000]], [], 1, ml.potts(2))
        )
    assert not list(tmp_path.iterdir())


def test_npz_layouts(tmp_path):
    path, costs = tmp_path / "a.npz", {"unary": np.zeros((2, 2, 2))}
    for arrays, energy in [
        ({}, 2),
        ({"weights": 3}, 6),
        ({"down": [[1, 2]], "right": [[4], [8]]}, 5),
        ({"edges": [[0, 3]], "weights": [7]}, 7),
    ]:
        np.savez(path, distance=ml.potts(2), **costs, **arrays)
        assert ml.read_problem(path).energy([[1, 0], [0, 0]]) == energy
    for arrays, message in [
        ({"weight": 3}, "holds the arrays.*'weight'"),
        ({"weights": np.array([None])}, "Object arrays cannot be loaded"),
        ({"weights": -1}, "not negative"),
        ({"unary": np.zeros((4, 2))}, "no edges"),
    ]:
        np.savez(path, distance=ml.potts(2), **costs | arrays)
        with pytest.raises(ValueError, match=rf"a\.npz.*{message}"):
            ml.read_problem(path)


def test_labelings_in_every_format(tmp_path):
    for name in ["a.npy", "a.txt", "a.mpe"]:
        ml.write_labels(tmp_path / name, [[0, 12], [3, 1]])
    assert np.load(tmp_path / "a.npy").tolist() == [[0, 12], [3, 1]]
    assert (tmp_path / "a.txt").read_text() == "0 12\n3 1\n"
    assert (tmp_path / "a.mpe").read_text() == "MPE\n4 0 12 3 1\n"


@pytest.mark.parametrize("method", [ml.solve, ml.expansion])
@pytest.mark.parametrize("shape", [(3, 4), (5,), (2, 2, 2)])
def test_a_result_plots_itself(method, shape):
    unary = np.random.default_rng(0).random((*shape, 3))
    result = method(ml.Problem.grid(unary, ml.potts(3), 0.1))
    left, right = result.plot().axes[:2]
    assert right.lines[0].get_ydata()[-1] == result.energy
    assert len(left.images) == (len(shape) == 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", OPTIMA)
def test_public_models_solve_to_their_known_optima(data, name):
    result = ml.solve(ml.read_problem(data / "models" / name), gap=1e-7)
    assert result.energy == pytest.approx(OPTIMA[name], abs=1e-6)
    assert OPTIMA[name] - 1e-3 < result.lower_bound <= OPTIMA[name] + 1e-6


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Grids_11.uai", "is repulsive"), ("ObjectDetection_11.uai", "forbids a pair")],
)
def test_public_models_that_are_not_metric_labeling(data, name, cause):
    with pytest.raises(ValueError, match=rf"{name}: factor \d+ .* {cause}"):
        ml.read_problem(data / "models" / name)


EVIDENCE_MODEL = "MARKOV 2 2 2 2 1 0 2 0 1 2 0.9 0.1 4 2 1 1 2\n"


@pytest.mark.parametrize("evidence", ["1 0 1", "1\n1 0 1\n", "\ufeff2 1 1\r\n0 1\r\n"])
@pytest.mark.parametrize(
    ("model", "name"),
    [("m.uai", "m.uai.evid"), ("m.uai", "m.evid"), ("m.uai.xz", "m.uai.evid")],
)
def test_evidence_beside_a_model_is_applied(tmp_path, model, name, evidence):
    (tmp_path / "plain.uai").write_text(EVIDENCE_MODEL)
    ml.write_problem(tmp_path / model, ml.read_problem(tmp_path / "plain.uai"))
    for nothing in ["0\n", "1\n0\n", ""]:
        (tmp_path / name).write_text(nothing)
        assert ml.solve(ml.read_problem(tmp_path / model)).labels.tolist() == [0, 0]
    (tmp_path / name).write_text(evidence, encoding="utf-8")
    result = ml.solve(ml.read_problem(tmp_path / model))
    assert result.labels.tolist() == [1, 1]
    assert result.energy == pytest.approx(-np.log(0.2))


@pytest.mark.parametrize(
    "evidence", ["2 0 1", "1 2 0", "1 0 2", "1 0 x", "2 0 0 0 1", "2\n1 0 1\n1 0 0"]
)
def test_evidence_that_does_not_fit_is_refused(tmp_path, evidence):
    (tmp_path / "m.uai").write_text(EVIDENCE_MODEL)
    (tmp_path / "m.uai.evid").write_text(evidence)
    with pytest.raises(ValueError, match=r"m\.uai\.evid"):
        ml.read_problem(tmp_path / "m.uai")
