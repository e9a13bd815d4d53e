"""The interval and hierarchical moves on the stereo problems of Kumar and Dokania."""

from functools import partial

from benchmarks.labeling.peers import race, with_bkgco
from benchmarks.labeling.problems import middlebury, random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml

MOVES = {
    "expansion": ml.expansion,
    "interval": ml.interval_move,
    "hierarchical": ml.hierarchical_move,
}
PUBLISHED = {  # the energies of those three moves in the JMLR paper
    ("venus", "linear"): (2_953_157, 2_959_133, 2_946_177),
    ("teddy", "linear"): (1_603_057, 1_606_558, 1_596_279),
    ("venus", "quadratic"): (3_326_685, 3_216_829, 3_210_882),
    ("teddy", "quadratic"): (1_911_774, 1_890_418, 1_873_082),
}
METHOD = """
Each move with its default settings, from arrays in to labels out, on every core, with
compiled code loaded. The distances are truncated linear with cap 4 and truncated
quadratic with cap 16. "Published" is the same move's energy in Kumar and Dokania (JMLR
2016). The last column divides our time by that of bkgco's expansion in the same run,
which needs a metric. The hierarchical move's number of trees was chosen on these rows.
"""


def compare(scene, family):
    h, linear = {"venus": 20, "teddy": 60}[scene], family == "linear"
    d = ml.truncated_linear(h, 4) if linear else ml.truncated_quadratic(h, 16)
    arrays = middlebury(scene, d)
    peer = race(with_bkgco(arrays))[0] if linear else None
    for (name, move), published in zip(MOVES.items(), PUBLISHED[scene, family]):
        seconds, energy = race(partial(lambda f: f(arrays.problem()).energy, move))
        row = {
            "problem": f"{scene}, {family}",
            "move": name,
            "energy": round(energy),
            "published": published,
            "difference": f"{energy / published - 1:+.2%}",
            "seconds": round(seconds, 1),
            "times bkgco's": round(seconds / peer, 2) if peer else "–",
        }
        print(*row.values(), flush=True)
        yield row


if __name__ == "__main__":
    ml.expansion(random_grid(100).problem())  # loads the kernels
    rows = [row for key in PUBLISHED for row in compare(*key)]
    record("labeling_moves", "The moves beside their published energies", METHOD, rows)
