"""The shipped models on other cameras' photos, and on photos that are not of rooms."""

import numpy as np
import skimage.data

from benchmarks.depth.scoring import folder, with_and_without_camera
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.depth.data.maps import as_photo
from coupled_depth.depth.learning.edges import edge_f1
from coupled_depth.examples import two_cameras

PICTURES = (
    "coffee",
    "astronaut",
    "chelsea",
    "rocket",
    "camera",
    "brick",
    "grass",
    "page",
)


def frame(rgb, metres, focal):
    return depth.Frames.from_arrays([rgb], [metres], camera=focal)[0]


def read(photo, metres, scale, focal):
    return frame(depth.read_photo(photo), depth.read_depth(metres, scale), focal)


def middlebury():
    for calibration in sorted(folder("middlebury").glob("*/calib.txt")):
        rgb = depth.read_photo(calibration.with_name("im0.png"))
        rig = depth.read_rig(calibration, rgb.shape)
        disparity = depth.read_depth(calibration.with_name("disp0GT.pfm"))
        yield frame(rgb, rig.metres(disparity), rig.camera)
    rgb, _, disparity = skimage.data.stereo_motorcycle()
    yield frame(rgb, two_cameras.true_metres(disparity), two_cameras.rig(1)["focal"])


def kitchen():
    for photo in sorted(folder("cameras/kitchen").glob("*.color.png")):
        yield read(photo, str(photo).replace(".color.", ".depth."), 1000, 585)


def living_room():
    parts = (
        sorted(folder(f"cameras/living-room/{k}").iterdir()) for k in ("color", "depth")
    )
    return (read(*pair, 5000, 481) for pair in zip(*parts))


def varied():
    for photo in sorted(folder("cameras/varied").glob("*/rgb.*")):
        focal = np.loadtxt(photo.with_name("intrinsics.txt"))[0, 0]
        yield read(photo, photo.with_name("raw_depth.png"), 1000, focal)


def not_rooms():
    noise = np.random.default_rng(0).normal(0, 3, (480, 640, 3))
    streets = [*folder("kitti").glob("t*/rgb/*")]
    return {
        "KITTI's streets": map(depth.read_photo, streets),
        "food, faces, textures": (
            as_photo(getattr(skimage.data, k)()) for k in PICTURES
        ),
        "blank frames": (
            (grey + grain * noise).clip(0, 255).astype(np.uint8)
            for grey in (0, 60, 128, 200, 255)
            for grain in (0, 1)
        ),
    }


def rooms_row(model, frames):
    given, withheld = with_and_without_camera(model, frames)
    estimates = [(f, model.estimate(f.rgb, f.camera)) for f in frames]
    held = [
        ((e.low <= f.depth) & (f.depth <= e.high))[np.isfinite(f.depth)]
        for f, e in estimates
        if e.familiar
    ]
    return {
        "familiar": f"{len(held)} of {len(frames)}",
        "within 1.25": given["within 1.25"],
        "with no focal length": withheld["within 1.25"],
        "in the interval": round(float(np.concatenate(held).mean()), 3) if held else "",
        "edge F1": round(
            float(np.mean([edge_f1(e.metres, f.depth) for f, e in estimates])), 3
        ),
    }


ROOMS = {
    "Middlebury 2014": middlebury,
    "7-Scenes kitchen": kitchen,
    "rendered living room": living_room,
    "varied rooms": varied,
}

if __name__ == "__main__":
    rows = []
    for preset in ("fast", "accurate"):
        model = depth.load(preset=preset)
        for name, frames in ROOMS.items():
            rows.append({"photos": f"{name}, {preset}"} | rooms_row(model, [*frames()]))
        for name, photos in not_rooms().items():
            familiar = [model.estimate(rgb).familiar for rgb in photos]
            found = {"photos": f"{name}, {preset}"}
            found["familiar"] = f"{sum(familiar)} of {len(familiar)}"
            rows.append(dict.fromkeys(rows[0], "") | found)
    record(
        "depth_8_cameras",
        "Other cameras, and photos that are not of rooms",
        """The shipped models, with each camera's focal length unless the column says
        otherwise. The interval is scored on the familiar photos, and the rest on all.
        Middlebury's six scenes are piano, adirondack, recycle, playtable, vintage and
        motorcycle, at a quarter of their size; edge F1 is the mean over the photos, and
        means little where a sensor leaves holes along the edges. The limit of
        familiarity was set with these photos in view, so that column is no independent
        test.""",
        rows,
    )
