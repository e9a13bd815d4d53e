import numpy as np
import pytest
from frame_folders import read_ply
from scipy.ndimage import gaussian_filter

from coupled_depth import depth
from coupled_depth.depth.learning.edges import weighted_median


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (13, 11)])
def test_the_weighted_median_is_numpys(shape):
    rng = np.random.default_rng(0)
    values, rgb = rng.random(shape, np.float32), rng.integers(40, size=(*shape, 3))
    found = weighted_median(values, rgb.astype(np.uint8), contrast=10)
    for pixel in np.ndindex(shape):
        near = np.ix_(
            *(np.arange(i - 3, i + 4).clip(0, n - 1) for i, n in zip(pixel, shape))
        )
        weights = (1 + ((rgb[near] - rgb[pixel]) ** 2).sum(2) / 100) ** -2
        expected = np.quantile(
            values[near], 0.5, weights=weights, method="inverted_cdf"
        )
        assert found[pixel] == pytest.approx(expected, abs=2e-3)


def depths_in_cloud(tmp_path, metres, focal, **options):
    rgb, camera = (
        np.zeros(metres.shape, np.uint8),
        depth.Camera.centred(focal, metres.shape),
    )
    depth.write_cloud(tmp_path / "a.ply", rgb, metres, camera, **options)
    return read_ply(tmp_path / "a.ply")[0][:, 2]


@pytest.mark.parametrize(("size", "blur"), [(1, 1), (1, 3), (3, 6)])
def test_a_cloud_keeps_two_surfaces_and_loses_the_veil_between(tmp_path, size, blur):
    y, x = np.indices((480 * size, 640 * size)) / size
    metres = gaussian_filter(np.where(np.hypot(y - 240, x - 320) < 120, 1.5, 4.0), blur)
    every = depths_in_cloud(tmp_path, metres, 520 * size, keep_floating=True)
    kept = depths_in_cloud(tmp_path, metres, 520 * size)
    assert len(every) == metres.size and not ((kept > 1.7) & (kept < 3.6)).any()
    for surface in (1.5, 4):
        assert np.isclose(kept, surface).sum() == np.isclose(every, surface).sum()


def test_a_cloud_keeps_a_road_to_the_horizon_and_a_noisy_wall(tmp_path):
    road = np.tile(1.6 * 720 / np.arange(6.0, 206.0)[:, None], 600)
    wall = np.random.default_rng(0).normal(3, 0.01, (480, 640))
    for metres in (road, wall):
        assert len(depths_in_cloud(tmp_path, metres, 720)) == metres.size
