from dataclasses import replace

import numpy as np
import pytest
import torch
from small_models import SMALL

from coupled_depth import depth
from coupled_depth.depth import preparation, training
from coupled_depth.depth.data.frames import folds
from coupled_depth.depth.method import features
from coupled_depth.depth.method.basis import learn_basis, principal_axes, ridge_factor

ROOMS = depth.rooms(60, (48, 64))
PHOTOS, MAPS = [f.rgb for f in ROOMS], [f.depth for f in ROOMS]
NEW = depth.rooms(24, (48, 64), rng=1)
both_refiners = pytest.mark.parametrize("preset", ["paper", "fast"])


def fit(frames=ROOMS, preset="fast", **changes):
    return depth.fit(frames, preset, **SMALL | changes)


def with_depths(maps):
    return depth.Frames.from_arrays(PHOTOS, maps, ROOMS.scenes)


def rmse(model, frames=NEW):
    return depth.evaluate(model, frames)["pooled"]["rmse"]


@pytest.mark.parametrize("seed", range(6))
def test_the_objective_never_rises_and_atoms_stay_short(seed):
    rng = np.random.default_rng(seed)
    maps, phi = (torch.tensor(rng.normal(size=(30, n))) for n in (20, 45))
    sparsity, coupling, ridge = 10 ** rng.uniform(-2, 0.5, 3)
    start = principal_axes(maps, 5)
    b = learn_basis(maps, phi, start, sparsity=sparsity, coupling=coupling, ridge=ridge)
    assert (np.diff(b.history) <= 1e-9).all()
    assert (b.atoms.norm(dim=1) <= 1 + 1e-12).all()
    stacked = np.vstack([phi, ridge**0.5 * np.eye(45)])
    best = np.linalg.lstsq(stacked, np.vstack([b.codes, np.zeros((45, 5))]))[0]
    assert np.allclose(b.regressor, best)


def test_without_coupling_or_sparsity_the_basis_is_pca():
    rng = np.random.default_rng(0)
    maps, phi = (torch.tensor(rng.normal(size=(30, n))) for n in (20, 5))
    start = principal_axes(maps + 0.3 * torch.tensor(rng.normal(size=(30, 20))), 3)
    b = learn_basis(maps, phi, start, sparsity=0, coupling=1e-9, ridge=1, rounds=500)
    assert b.history[-1] == pytest.approx((np.linalg.svd(maps)[1][3:] ** 2).sum(), 1e-4)


def test_a_failed_solve_is_an_error():
    with pytest.raises(ValueError, match="no stable solution"):
        ridge_factor(torch.full((2, 2), torch.nan), 1.0)


@both_refiners
def test_the_real_backbone_beats_the_mean_map(preset):
    frames, new = depth.rooms(60), depth.rooms(12, rng=1)
    real = {"backbone": features.Backbone.name, "channels": 32, "conv_width": 32}
    model = fit(frames, preset, band_centres=64, **real)
    assert rmse(model, new) < 0.8 * rmse(depth.mean_map(frames), new)


@both_refiners
def test_training_is_repeatable_and_holes_are_all_alike(preset):
    missing = np.random.default_rng(0).random((60, 48, 64)) < 0.3
    first, *others = (
        fit(with_depths(np.where(missing, hole, MAPS)), preset).predict(PHOTOS[0])
        for hole in (0, np.nan, np.inf)
    )
    assert all(np.array_equal(first, other) for other in others)


@both_refiners
def test_lidar_below_the_horizon_trains_nearly_as_well(preset):
    kept = np.random.default_rng(0).random((60, 48, 64)) < 0.02
    kept[:, :20] = False
    lower = depth.Frames.from_arrays(
        [f.rgb for f in NEW],
        [np.where(np.arange(48)[:, None] < 20, 0, f.depth) for f in NEW],
    )
    sparse = fit(with_depths(np.where(kept, MAPS, 0)), preset)
    assert rmse(sparse, lower) < 1.25 * rmse(fit(preset=preset), lower)


@pytest.mark.filterwarnings("ignore:depth beyond")
def test_empty_frames_and_sky_are_left_out_and_reported(capsys):
    maps = np.array(MAPS)
    maps[7], maps[8, :10] = 0, 1000
    model = fit(with_depths(maps))
    said = capsys.readouterr().err
    assert "1 frames with no depth in range: 7" in said and "640 pixels" in said
    assert model.limits[1] < 20


@both_refiners
@pytest.mark.parametrize("count", [3, 5])
def test_a_few_frames_of_one_scene_train(preset, count):
    frames = depth.Frames.from_arrays(PHOTOS[:count], MAPS[:count], ["a"] * count)
    model = depth.fit(
        frames, preset, backbone=SMALL["backbone"], patches=48, conv_width=8
    )
    assert rmse(model, frames) < rmse(depth.mean_map(NEW), frames)


@both_refiners
def test_identical_frames_of_a_flat_wall(preset):
    frames = depth.Frames.from_arrays([0 * PHOTOS[0]] * 6, np.full((6, 48, 64), 2.0))
    assert np.allclose(fit(frames, preset).estimate(PHOTOS[1]).metres, 2, atol=1e-3)


@both_refiners
def test_mixed_shapes_train(preset):
    tall = depth.rooms(7, (90, 40))
    frames = replace(ROOMS, sources=ROOMS.sources[:12] + tall.sources)
    assert rmse(fit(frames, preset), tall) < rmse(depth.mean_map(NEW), tall)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (ROOMS[:2], {}, "at least 3 frames"),
        (with_depths(np.zeros((60, 48, 64))), {}, "depth in range"),
        (ROOMS, {"preset": "best"}, "preset must be"),
        (ROOMS, {"atom": 3}, "atom is not a setting"),
        (ROOMS, {"ridge": -1}, "ridge must be positive"),
        (ROOMS, {"refiner": "conv"}, "refiner must be"),
    ],
)
def test_refusals(frames, options, message):
    with pytest.raises(ValueError, match=message):
        fit(frames, **options)


def test_held_out_scenes_are_unseen_and_their_score_is_true(monkeypatch, capsys):
    trained, fit_stages = [], training.fit_stages

    def spy(examples, *others):
        trained.append(({e.scene for e in examples}, fit_stages(examples, *others)))
        return trained[-1][1]

    monkeypatch.setattr(training, "fit_stages", spy)
    frames = ROOMS[:18]
    report = fit(frames).report
    *trials, (last, _) = trained
    squares = {}
    for scenes, model in trials:
        for f in frames[~np.isin(frames.scenes, list(scenes))]:
            assert f.name not in squares
            squares[f.name] = (model.estimate(f.rgb).metres - f.depth) ** 2
    assert len(squares) == 18 and last == set(frames.scenes) == set(
        report.by_scene["this model"]
    )
    true = np.sqrt(np.mean([*squares.values()]))
    assert report.scores["pooled"]["rmse"] == pytest.approx(true, 1e-4)
    assert f"RMSE {true:.3f} m (the mean map" in capsys.readouterr().err


def test_with_two_scenes_neither_is_lost():
    frames = depth.Frames.from_arrays(PHOTOS[:10], MAPS[:10], "aaaaabbbbb")
    scored, plain = fit(frames), fit(frames, hold_out=0)
    assert scored.report.scores["frames"] == 10
    assert np.array_equal(scored.predict(PHOTOS[0]), plain.predict(PHOTOS[0]))


def test_a_model_is_kept_if_only_its_share_was_held_out(monkeypatch):
    sizes, fit_stages = [], training.fit_stages
    spy = lambda examples, *a: sizes.append(len(examples)) or fit_stages(examples, *a)  # noqa: E731
    monkeypatch.setattr(training, "fit_stages", spy)
    assert fit(hold_out=0.5).report.scores["frames"] == 30 and sizes == [30]


def test_going_on_from_a_model_leaves_it_and_torchs_generator_alone():
    first = fit(ROOMS[:9], hold_out=0)
    before, state = first.predict(PHOTOS[0]), torch.get_rng_state()
    second = depth.fit(ROOMS[9:18], start=first)
    assert not np.array_equal(second.predict(PHOTOS[0]), before)
    assert np.array_equal(first.predict(PHOTOS[0]), before)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_diverged_decoder_is_an_error():
    with pytest.raises(ValueError, match="diverged"):
        fit(ROOMS[:9], learning_rate=1e9, hold_out=0)


def test_out_of_fold_estimates_do_not_depend_on_the_scenes_own_depth(tmp_path):
    s = training.choose_settings("paper", **SMALL).sized_for((48, 64))
    own = folds(ROOMS.scenes, s.folds) == 0
    estimates = []
    for maps in (MAPS, np.where(own[:, None, None], 2 * np.array(MAPS), MAPS)):
        examples = list(preparation.prepare(with_depths(maps), s).values())
        estimates.append(
            np.array(training.out_of_fold(examples, s, (0.1, 99), tmp_path, None))
        )
    assert np.array_equal(estimates[0][own], estimates[1][own])
    assert not np.allclose(estimates[0][~own], estimates[1][~own], rtol=0.05)


@both_refiners
def test_centres_are_bounded_and_the_other_frames_still_count(preset):
    model = fit(preset=preset, centre_frames=10, hold_out=0)
    assert model.global_model.centres.shape[1] == {"paper": 40, "fast": 20}[preset]
    sample = np.random.default_rng(0).permutation(60)[:10]
    few = fit(ROOMS[sample], preset, hold_out=0)
    errors = [
        np.mean(
            [(m.estimate(f.rgb, stage="global").metres - f.depth) ** 2 for f in ROOMS]
        )
        for m in (model, few)
    ]
    assert errors[0] < 0.9 * errors[1]


def test_a_rerun_uses_the_cache_but_not_for_a_changed_photo(monkeypatch):
    fit(hold_out=0)
    calls = []
    spy = lambda *a: calls.append(1) or features.hypercolumns(*a)  # noqa: E731
    monkeypatch.setattr(preparation, "hypercolumns", spy)
    photos = np.array(PHOTOS)
    photos[3, 0, 0, 0] ^= 1
    fit(depth.Frames.from_arrays(photos, MAPS), hold_out=0)
    assert len(calls) == 3  # the photo, and its two crops


@both_refiners
def test_a_damaged_cache_entry_is_made_again(preset, tmp_path, monkeypatch):
    monkeypatch.setenv("COUPLED_DEPTH_CACHE", str(tmp_path))
    before = fit(ROOMS[:8], preset).predict(PHOTOS[0])
    for k, path in enumerate(tmp_path.rglob("*.npy")):
        path.write_bytes(path.read_bytes()[: k % 2 * 200])
    assert np.array_equal(fit(ROOMS[:8], preset).predict(PHOTOS[0]), before)
