"""The shortest scripts that do something like each command, with other packages.

Each imports only what it needs, since `python plain_commands.py NAME ...` is timed.
"""

import functools
import sys
from pathlib import Path


@functools.cache
def network():
    import transformers

    transformers.logging.disable_progress_bar()
    return transformers.AutoModel.from_pretrained("facebook/dinov2-small")


def forward(rgb):
    "A map at the photo's size, from one float32 pass of the backbone at 224x294."
    import numpy as np
    import torch
    from PIL import Image

    small = np.array(Image.fromarray(rgb).resize((294, 224)), np.float32) / 255
    with torch.no_grad():
        tokens = network()(torch.from_numpy(small).permute(2, 0, 1)[None])[0]
    grid = Image.fromarray(tokens[0, 1:, 0].reshape(16, 21).numpy())
    return np.asarray(grid.resize(rgb.shape[1::-1], Image.Resampling.BILINEAR))


def predict(photo, out):
    import numpy as np
    from PIL import Image

    np.save(out, forward(np.asarray(Image.open(photo))))


def frames(folder):
    "Decode each frame, and pass its photo through the backbone."
    import numpy as np
    from PIL import Image

    for photo in Path(folder, "rgb").iterdir():
        Image.open(Path(folder, "depth", f"{photo.stem}.png")).load()
        forward(np.asarray(Image.open(photo)))


def inpainted(millimetres):
    import cv2

    return cv2.inpaint(millimetres, (millimetres == 0).astype("u1"), 3, cv2.INPAINT_NS)


def fill(depth, out):
    import cv2

    cv2.imwrite(out, inpainted(cv2.imread(depth, cv2.IMREAD_UNCHANGED)))


def matched(left, right, count):
    import cv2

    mode = cv2.STEREO_SGBM_MODE_HH
    return cv2.StereoSGBM_create(0, count, 3, 216, 864, mode=mode).compute(left, right)


def stereo(left, right, count, out):
    import cv2

    disparity = matched(cv2.imread(left), cv2.imread(right), int(count))
    cv2.imwrite(out, disparity.astype("f4") / 16)


def solve(path):
    import gco
    import numpy as np

    stored = {name: array.astype("i4") for name, array in np.load(path).items()}
    unary = stored["unary"].reshape(-1, len(stored["distance"]))
    gco.cut_general_graph(stored["edges"], stored["weights"], unary, stored["distance"])


def fetch(out, *addresses):
    import hashlib
    import urllib.request

    for address in addresses:
        urllib.request.urlretrieve(address, out)
        hashlib.sha256(Path(out).read_bytes())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
