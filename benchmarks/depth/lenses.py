"""`fast` through other lenses: crops of NYU's test frames, and wide generated rooms."""

from dataclasses import replace
from unittest import mock

from benchmarks.depth.scoring import cropped, nyu, with_and_without_camera
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.examples import rooms

CROPS = {
    "NYU, 1.5x": (320, 426),
    "NYU, 2x": (240, 320),
    "NYU, 3x": (160, 214),
    "NYU, portrait": (480, 360),
}


def generated(zoom):
    "The same rooms from the same places, through that many times a Kinect's lens."
    focal = zoom * rooms.FOCAL
    with mock.patch.object(rooms, "FOCAL", focal):
        frames = depth.rooms(60, (480, 640), rng=1)
    camera = depth.Camera.centred(640 * focal, (480, 640))
    return (replace(frame, camera=camera) for frame in frames)


def row(name, frames):
    given, withheld = with_and_without_camera(model, frames)
    errors = {"given": given["relative"], "withheld": withheld["relative"]}
    return {"photos": name} | errors | {k: given[k] for k in [*given][-2:]}


model, test = depth.load(), nyu("test")
rows = [row(k, (cropped(f, *size) for f in test)) for k, size in CROPS.items()]
rows += [row(f"generated rooms, {zoom}x", generated(zoom)) for zoom in (1, 0.7, 0.5)]
record(
    "depth_7_lenses",
    "Other lenses",
    """The relative error of the shipped `fast`, with the focal length given and
    withheld; the interval is that with it given. NYU's rows are centre crops of all 654
    test frames. No crop is wider than its photo, so the wide lenses are tried on 60
    generated rooms, whose errors compare only with each other.""",
    rows,
)
