"""The README's table of figures must say what the stored benchmarks say."""

import json
from pathlib import Path

ROOT = Path(__file__).parent.parent


def stored(name):
    "A benchmark's rows, by their first entry."
    path = ROOT / "benchmarks" / "results" / f"{name}.json"
    rows = json.loads(path.read_text(encoding="utf-8"))["rows"]
    return {next(iter(row.values())): row for row in rows}


def depth_rows():
    fast, accurate = (stored(f"depth_3_{p}")["given"] for p in ("fast", "accurate"))
    whole, points = "refiner, colorized (the whole model)", stored("fusion_densify")
    resnet, dino = (
        stored(f"depth_1_{n}")[whole] for n in ("resnet-50", "dinov2-small")
    )
    minutes = stored("depth_3_speed")["train, from scratch"]["seconds"] / 60
    yield f"in {minutes:.0f} minutes | {fast['RMSE (m)']:.3f} m |"
    yield f"| {accurate['RMSE (m)']:.3f} m |"
    yield f"| {dino['RMSE (m)']} m | with ResNet-50: {resnet['RMSE (m)']} m |"
    yield f"| {fast['in the interval']:.0%} | |"
    streets = stored("depth_9_adapting")["KITTI"]
    yield "| {adapted:.2f} | only rescaled: {rescaled:.2f} |".format(**streets)
    ours, plain = (points[n]["200 points"] for n in ("densify", "colorization alone"))
    yield f"200 measured points | {ours} m | colorization: {plain} m |"


def labeling_rows():
    problems = stored("labeling_expansion")
    mean, ratios = problems.pop("mean"), [r["times as fast"] for r in problems.values()]
    yield (
        f"of {len(problems)} problems | {mean['times as fast']} times as fast "
        f"({min(ratios):.0f} to {max(ratios):.0f}); {mean['on one core']} on one core |"
    )
    row = stored("labeling_solve")["recycle"]
    keys = "to GCO's energy (s)", "proof (s)", "on one core (s)", "GCO (s)"
    reached, proof, alone, peer = (float(row[key]) for key in keys)
    yield (
        f"| GCO's energy in {reached:.1f} s; proved within {float(row['asked'][:-1])}% "
        f"in {proof:.0f} s, or {alone:.0f} s on one core | GCO, with no proof: "
        f"{peer:.0f} s |"
    )
    row = stored("fusion_stereo")["mean, all"]
    yield (
        f"| {row['ours']:.1f}% in {row['ours (s)']:.1f} s | OpenCV's SGBM: "
        f"{row['SGBM (% wrong)']:.1f}% in {row['SGBM (s)']} s |"
    )


def test_each_row_of_the_readme_has_the_stored_figures():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    section = text.partition("## Figures")[2].partition("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")][2:]
    for row, figures in zip(rows, [*depth_rows(), *labeling_rows()], strict=True):
        assert figures in row
