"""What the depth chapters say of the stored benchmarks is what their tables hold."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLISHED = 0.802


def rows(name):
    path = ROOT / "benchmarks" / "results" / f"depth_{name}.json"
    return json.loads(path.read_text("utf-8"))["rows"]


def errors(name):
    "Pooled RMSE in metres, by the name of the row."
    return {next(iter(row.values())): row["RMSE (m)"] for row in rows(name)}


@pytest.mark.parametrize("chapter", ["method/experiments", "presets"])
def test_quoted_errors_are_stored_ones(chapter):
    notebook = json.loads((ROOT / f"nbs/depth/{chapter}.ipynb").read_text("utf-8"))
    text = "".join(line for cell in notebook["cells"] for line in cell["source"])
    quoted = {float(metres) for metres in re.findall(r"\b(0\.\d{3}) m\b", text)}
    whole = "refiner, colorized (the whole model)"
    stored = {errors(f"1_{name}")[whole] for name in ("resnet-50", "dinov2-small")}
    stored |= {errors("3_fast")["given"], PUBLISHED}
    stored.add(errors("1_dinov2-small")["five crops, principal components"])
    stored.add(round(min(row["coupled (m)"] for row in rows("atoms")), 3))
    assert quoted and quoted <= stored


@pytest.mark.parametrize("backbone", ["resnet-50", "dinov2-small"])
def test_the_findings_on_the_papers_comparisons(backbone):
    rmse = errors(f"1_{backbone}")
    kinds = ("principal components", "sparse coding", "coupled basis")
    bases = [rmse[f"five crops, {kind}"] for kind in kinds]
    assert max(bases) - min(bases) < 0.002
    assert 0 < rmse["five crops, direct regression"] - max(bases) < 0.01
    assert 0.055 < rmse["the centre crop alone"] - bases[-1] < 0.085
    estimate = rmse["five crops, colorized (the global estimate)"]
    alone, both = rmse["refiner with no global estimate"], rmse["refiner"]
    assert estimate < bases[-1] and both < alone
    assert (alone > estimate) == (backbone == "resnet-50")


def test_the_finding_on_the_number_of_atoms():
    by_size = {row["atoms"]: row for row in rows("atoms")}
    for size, row in by_size.items():
        gain = row["gain (mm)"]
        assert 0 <= gain < 0.01 * 1000 * row["PCA (m)"]
        if size <= 8:
            assert 2 * row["± (mm)"] < gain and 2 <= round(gain) <= 5
        else:
            assert round(gain) <= 2
    best = [min(r[k] for r in by_size.values()) for k in ("PCA (m)", "coupled (m)")]
    assert best[0] - best[1] < 0.0005
    third_atom = 1000 * (by_size[2]["PCA (m)"] - by_size[3]["PCA (m)"])
    assert third_atom > 20 * by_size[2]["gain (mm)"]
