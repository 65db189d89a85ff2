"""A miniature of MovieNet, in the layout that its users download."""

import io
import json
import tarfile

import numpy as np
from PIL import Image

from tests.films import scenery

SPLITS = {"train": [0, 1, 2], "val": [3], "test": [4]}
SHOT_FRAMES = 48


def film_name(number):
    return f"tt{number + 1:07d}"


def jpeg(picture):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG")
    return file.getvalue()


def synthetic_film(number, shots=12):
    """Return each shot's three JPEGs, and a label for each cut. A scene has one scenery."""
    scenes = np.arange(shots) // (3 + number % 2)
    keyframes = []
    for shot, scene in enumerate(scenes):
        picture = scenery(100 * number + scene, 160, 90)
        keyframes.append([jpeg(picture[9:81, 8 * (shot % 4) + at :][:, :128]) for at in range(3)])
    return keyframes, np.diff(scenes).tolist()


def write_movienet(root, films=None, tars=False):
    """Write every part for `films`, a list of (keyframes, labels), and return `root`.

    By default there are six. The sixth has keyframes alone, like most of MovieNet. Among the
    others, the first has a label of -1, the second a label too many, and the third one too few.
    """
    films = films or [synthetic_film(number) for number in range(6)]
    rows = {}
    for number, (keyframes, labels) in enumerate(films):
        name = film_name(number)
        _write_keyframes(root, name, keyframes, tars)
        rows[name] = [
            {"video_id": name, "shot_id": f"{shot:04d}", "num_shot": len(keyframes) - 1}
            for shot in range(len(keyframes))
        ]
        if number > 4:
            continue
        labels = list(labels)
        if number == 0:
            labels[labels.index(1)] = -1
        labels = {1: [*labels, 1], 2: labels[:-1]}.get(number, labels)
        _write(
            root / "scene318/label318" / f"{name}.txt",
            "".join(f"{shot:04d} {label}\n" for shot, label in enumerate(labels)).encode(),
        )
        firsts = SHOT_FRAMES * np.arange(len(keyframes))
        columns = firsts[:, None] + [0, SHOT_FRAMES - 1, 11, 23, 35]
        lines = "".join(" ".join(map(str, row)) + "\n" for row in columns)
        _write(root / "scene318/shot_movie318" / f"{name}.txt", lines.encode())
        _write_lgss_features(root, name, keyframes)
        rows[name, "labelled"] = [
            row | {"boundary_label": label} for row, label in zip(rows[name], labels, strict=False)
        ]

    splits = {split: [film_name(n) for n in numbers] for split, numbers in SPLITS.items()}
    labelled = [name for names in splits.values() for name in names]
    _write(root / "scene318/meta/split318.json", json.dumps(splits | {"all": labelled}).encode())
    names = [film_name(number) for number in range(len(films))]
    _write(root / "anno/vid2idx.json", json.dumps({n: i for i, n in enumerate(names)}).encode())
    for split, members in (splits | {"trainvaltest": labelled, "pretrain": names}).items():
        keys = members if split == "pretrain" else [(name, "labelled") for name in members]
        lines = "".join(json.dumps(row) + "\n" for key in keys for row in rows[key])
        _write(root / f"anno/anno.{split}.ndjson", lines.encode())
    return root


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _write_keyframes(root, name, keyframes, tars):
    members = {
        f"{name}/shot_{shot:04d}_img_{position}.jpg": data
        for shot, three in enumerate(keyframes)
        for position, data in enumerate(three)
    }
    if not tars:
        for member, data in members.items():
            _write(root / "240P_frames" / member, data)
        return
    (root / "240P").mkdir(parents=True, exist_ok=True)
    with tarfile.open(root / "240P" / f"{name}.tar", "w") as tar:
        for member, data in reversed(members.items()):
            header = tarfile.TarInfo(member)
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))


def _write_lgss_features(root, name, keyframes):
    """Stand-ins of the right shapes, made from the middle keyframe."""
    for shot, (_, middle, _) in enumerate(keyframes):
        grey = Image.open(io.BytesIO(middle)).convert("L")
        arrays = {
            "place_feat": np.float32(grey.resize((64, 32))).ravel() / 255,
            "aud_feat": np.float32(grey.resize((90, 257))) / -4,
        }
        for folder, values in arrays.items():
            (root / folder / name).mkdir(parents=True, exist_ok=True)
            np.save(root / folder / name / f"shot_{shot:04d}.npy", values)
