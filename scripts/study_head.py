"""Measure the head: the tables of docs/accuracy.md and docs/training-results.md.

    python scripts/study_head.py DATA FOLDS STUDY...

DATA holds scene-features/ and footage/. FOLDS is what `train_head.py --folds` wrote.
"""

import argparse
import copy
import json
import math
import resource
import tempfile
import time
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from train_head import FOLDS, SCORED_ON, Films, held_out_scores, train, train_model

import scenecol
from scenecol.library.importers.feature_files import timeline_of
from scenecol.library.parts.labels import Labels, snap_to_cuts
from scenecol.models.heads import MlpHead
from scenecol.models.model import Model
from scenecol.models.picture import FrozenBackbone
from scenecol.pipeline.scan import extract
from scenecol.pipeline.stored import embed_film
from scenecol.timeline.material import Material
from scenecol.train import metrics
from scenecol.train.finetune.run import describe_outcome
from scenecol.train.finetune.settings import load_settings

LIGHT = {
    "ours": (None, ["head=similarity", "similarity.members=1", "epochs=20", "balance=0"]),
    "mlp": ("shotcol", ["mlp.hidden=[512,128]", "epochs=5", "learning_rate=0.0003"]),
}
SHARES = (10, 25, 50, 100)


class Studies:
    def __init__(self, data, folds, scratch):
        self.data = data
        self.scratch = scratch
        self.films = Films(data / "scene-features")
        self.models = [Model.load(folds / str(number)) for number in range(FOLDS)]

    def modalities(self):
        for chosen in (["vgg19"], ["hue"], SCORED_ON):
            self.films.row(" + ".join(chosen), held_out_scores(self.films, self.models, chosen))
        both = [n for n, has in self.films.features.items() if {"cnn1280", "cnn1024"} <= set(has)]
        for backbone in ("vgg19", "cnn1280", "cnn1024"):
            scores = held_out_scores(self.films, self.models, [backbone, "hue"])
            self.films.row(f"{backbone} + hue, {len(both)} films", {n: scores[n] for n in both})

    def pretraining(self):
        self.films.row("pretrained", held_out_scores(self._pretrained(), self.models))

    def labels(self):
        """Heads from scratch, on a share of each fold's training films."""
        for head, recipe in LIGHT.items():
            for title, films in {"plain": self.films, "pretrained": self._pretrained()}.items():
                for share in SHARES:
                    scores = self._from_scratch(films, load_settings(*recipe), share)
                    films.row(f"{head}, {title}, {share}%", scores)

    def mlp(self):
        settings = load_settings("shotcol", ["epochs=3"])
        self.films.row("mlp at full size", self._from_scratch(self.films, settings, 100))

    def finetuning(self):
        """A head that never saw a dataset, before and after `finetune` on two of its films."""
        for prefix in ("bbc", "ovsd", "rai"):
            others = [name for name in self.films.features if not name.startswith(prefix)]
            start = train_model(self.films, others, load_settings(*LIGHT["ours"]))
            start.save(self.scratch / prefix)
            own = [name for name in self.films.scored if name.startswith(prefix)]
            for pair in (own[:2], own[-2:]):
                splits = self.scratch / "splits.json"
                splits.write_text(json.dumps({"train": pair}))
                scenecol.import_splits(splits, self._library(), force=True)
                out, words = self.scratch / pair[0], ["modalities=vgg19,hue"]
                tuned = scenecol.finetune(self._library(), out, self.scratch / prefix, None, words)
                for title, model in {"before": start, "after": tuned}.items():
                    rest = [name for name in own if name not in pair]
                    scores = {name: self._score(model, self.films, name) for name in rest}
                    self.films.row(f"{title} {' and '.join(pair)}", scores)
                print(describe_outcome(tuned))

    def video(self):
        """Big Buck Bunny from its video, by the shipped head, which never saw it."""
        film = self.data / "footage" / "big-buck-bunny.mp4"
        material, model = extract(film), Model.load()
        timeline, labels = material.timeline, film.with_suffix(".scenes.txt")
        starts = np.loadtxt(labels)[1:, 0] / float(timeline.video.frame_rate)
        truth, shipped = snap_to_cuts(starts.tolist(), timeline, labels), model.embed(material)

        def ap(embeddings):
            scores = model.score(embeddings, timeline.shots)
            return round(100 * metrics.average_precision(truth, scores))

        print("Scenes:", len(model.segment(material, embeddings=shipped).scenes))
        for chosen in (["picture"], ["colour"], ["sound"], ["picture", "colour"], list(shipped)):
            print("|", " + ".join(chosen), "|", ap({name: shipped[name] for name in chosen}), "|")
        for options in (
            {"size": (70, 126)},
            {"size": (70, 126), "blocks": 8},
            {"size": (56, 98), "blocks": 8},
            {"size": (42, 70), "blocks": 8},
            {"size": (42, 70), "blocks": 8, "keyframes": (0, 2)},
            {"size": (128, 224), "backbone": "mobilenetv3_large_100.ra_in1k"},
        ):
            encoder = FrozenBackbone(**options)
            encoder.warm_up(torch.device("cpu"))
            began = time.process_time()
            picture = {"picture": encoder.embed(material, "cpu")}
            cost = 1000 * (time.process_time() - began) / len(timeline.shots)
            print(f"| {options} | {cost:.0f} ms | {ap(picture)} | {ap(shipped | picture)} |")

    def scale(self, preset="large"):
        """One epoch on 300,000 cuts of 2,048 random dimensions, as a whole `finetune`."""
        library = scenecol.Library.create(self.scratch / "scale")
        random, spans = np.random.default_rng(0), 96 * np.arange(1501)[:, None] + [0, 95]
        names = [f"film-{number}" for number in range(210)]
        for name in names:
            features = {"place": random.random((1501, 2048), np.float32).astype(np.float16)}
            material = Material(timeline_of(Path(name), spans, 24), features=features)
            library.add(name, material, Path(name), Labels(random.random(1500) < 0.08))
        library.set_splits({"train": names[:200], "val": names[200:]})
        wall, cpu = time.monotonic(), time.process_time()
        scenecol.finetune(library.folder, self.scratch / "scaled", None, preset, ["epochs=1"])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        wall, cpu = time.monotonic() - wall, time.process_time() - cpu
        print(f"| {preset} | {wall:.0f} s | {cpu:.0f} CPU s | {peak:.1f} GB |")

    def scale_default(self):
        self.scale("default")

    def scale_shotcol(self):
        self.scale("shotcol")

    @cache  # noqa: B019  (there is one instance)
    def _library(self):
        scenecol.import_features(self.data / "scene-features", self.scratch / "library")
        return self.scratch / "library"

    @cache  # noqa: B019
    def _pretrained(self):
        """The films as embedded after pretraining on all of them, without their labels."""
        words = [f"modalities={','.join(SCORED_ON)}"]
        model = scenecol.pretrain(self._library(), self.scratch / "pretrained", overrides=words)
        films = copy.copy(self.films)
        stored = scenecol.Library(self._library()).films()
        films.features = {
            film.name: embed_film(film, model.encoders_for(film.material), "cpu") for film in stored
        }
        return films

    def _from_scratch(self, films, settings, share):
        films = copy.copy(films)
        films.features = {name: films.read(name, SCORED_ON) for name in films.features}
        dims = {name: rows.shape[1] for name, rows in films.features[films.scored[0]].items()}
        models = []
        for number, (training, _) in enumerate(films.folds):
            names = np.random.default_rng(number).permutation(
                [n for n in training if n in films.scored]
            )
            names = names[: math.ceil(share / 100 * len(names))].tolist()
            if settings.head == "mlp":
                torch.manual_seed(0)
                head = train(MlpHead(dims, **asdict(settings.mlp)), films, names, settings, {})
                models.append(replace(self.models[0], head=head))
            else:
                models.append(train_model(films, names, settings, {}))
        return held_out_scores(films, models)

    @staticmethod
    def _score(model, films, name):
        return model.score(films.read(name, SCORED_ON), films.shots[name])


def main():
    every = [name for name in vars(Studies) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folds", type=Path)
    parser.add_argument("studies", nargs="+", choices=every)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        studies = Studies(arguments.data, arguments.folds, Path(scratch))
        for name in arguments.studies:
            print(f"\n{name}")
            getattr(studies, name)()


if __name__ == "__main__":
    main()
