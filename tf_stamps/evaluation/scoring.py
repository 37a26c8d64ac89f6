"""Scoring exported models against a class's validation objects."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import Annotation
from tf_stamps.data.prepared import entry_of, held_out_photos
from tf_stamps.data.screening import Found, screen
from tf_stamps.errors import StampError
from tf_stamps.evaluation import behaviour, kid
from tf_stamps.evaluation.scenes import Scene, on_backgrounds, with_object_hidden
from tf_stamps.evaluation.specimens import Specimen, pasted_nearest
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.stamper import Stamper

VALIDATION, TRAINING, BASELINE = "real validation", "real training", "copy and paste"
_MOST_REAL = 2000  # of each split; more only costs time
_BEHAVIOUR_SCENES = 12
_FEW_REFERENCES = 50

Extract = Callable[[Sequence[np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class RealObjects:
    training: list[Specimen]
    validation: list[Specimen]
    hidden: list[Scene]  # the validation photos without their objects

    @classmethod
    def read(
        cls, annotations: Sequence[Annotation], filters: Filters, val_fraction: float | None
    ) -> "RealObjects":
        listed = screen(annotations, filters, lambda f: (entry_of(f), f.annotation), Counter())
        ordered = sorted(listed, key=lambda pair: (pair[0].photo, pair[0].mask))
        held_out = held_out_photos([entry for entry, _ in ordered], val_fraction)

        def look(found: Found) -> tuple[Specimen, Scene]:
            (box, mask), padding = found.instance, found.annotation.padding
            assert found.annotation.photo is not None
            scene = with_object_hidden(found.annotation.photo, box.moved(-padding, -padding))
            return Specimen.of(found.photo, box, mask), scene

        def split(side: bool) -> list[tuple[Specimen, Scene]]:
            members = [a for entry, a in ordered if (entry.photo in held_out) == side]
            if len(members) < 2:
                name = "validation" if side else "training"
                raise StampError(f"KID needs two usable {name} objects. Change --val-fraction.")
            return list(screen(members[:_MOST_REAL], filters, look, Counter()))

        training, validation = split(False), split(True)
        return cls([s for s, _ in training], [s for s, _ in validation], [s for _, s in validation])


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    specimens: dict[str, list[Specimen]]


def evaluate(
    stampers: Mapping[str, Stamper],
    real: RealObjects,
    backgrounds: Sequence[Path],
    extract: Extract,
    count: int,
    views: Sequence[str],
    references: bool = True,
) -> Evaluation:
    """`references` adds the baseline, the training objects and the distance to them."""
    if backgrounds:
        scenes = on_backgrounds(backgrounds, [s.box_size for s in real.validation], count)
    else:
        scenes = [real.hidden[index % len(real.hidden)] for index in range(count)]
    specimens: dict[str, list[Specimen]] = {name: [] for name in stampers}
    baseline = []
    for index, scene in enumerate(scenes):
        job = Job(scene.photo(), scene.box, index, index)
        results = {name: stamper.run([job])[0] for name, stamper in stampers.items()}
        for name, result in results.items():
            specimens[name].append(Specimen.of_result(result))
        if references:
            baseline.append(pasted_nearest(next(iter(results.values())), real.training))
    if references:
        specimens |= {BASELINE: baseline, TRAINING: real.training[:count]}

    rows: dict[str, dict[str, Any]] = {name: {"kid": {}} for name in specimens}
    figures = {"stamps": count, "validation_objects": len(real.validation), "rows": rows}
    for view in views:
        reference = extract([specimen.views[view] for specimen in real.validation])
        features = {name: extract([s.views[view] for s in row]) for name, row in specimens.items()}
        _add_kid(rows, view, features, reference)
        if view == "objects" and references:
            rest = [specimen.views[view] for specimen in real.training[count:]]
            known = np.concatenate([features[TRAINING], *([extract(rest)] if rest else [])])
            figures["validation_nearest_distance"] = behaviour.nearest_distance(reference, known)
            for name in (*stampers, BASELINE):
                rows[name]["nearest_distance"] = behaviour.nearest_distance(features[name], known)
    few = scenes[:_BEHAVIOUR_SCENES]
    for name, stamper in stampers.items():
        rows[name] |= {
            "one_piece": float(np.mean([specimen.pieces == 1 for specimen in specimens[name]])),
            "shape_diversity": behaviour.shape_diversity(stamper, few),
            "texture_diversity": behaviour.texture_diversity(stamper, few),
            "brightness": behaviour.brightness_response(stamper, few),
        }
    figures["notes"] = _notes(len(real.validation), count, bool(backgrounds))
    return Evaluation(figures, specimens | {VALIDATION: real.validation})


def _add_kid(
    rows: dict[str, dict[str, Any]], view: str, features: dict[str, np.ndarray], real: np.ndarray
) -> None:
    scores = {name: kid.kid_subsets(values, real) for name, values in features.items()}
    for name, values in scores.items():
        rows[name]["kid"][view] = {"mean": float(values.mean()), "spread": float(values.std())}
    models = [name for name in scores if name not in (BASELINE, TRAINING)]
    if len(models) > 1:
        for name, share in zip(models, kid.win_shares([scores[m] for m in models]), strict=True):
            rows[name]["kid"][view]["count"] = float(share)


def _notes(references: int, count: int, has_backgrounds: bool) -> list[str]:
    notes = [
        f"KID x 100 of {count} stamps against {references} validation objects: the mean and "
        f"spread of {kid.SUBSETS} subsets of {kid.subset_size(references, count)}. Lower is "
        "better. The estimate is unbiased, so it can fall below zero."
    ]
    if references < _FEW_REFERENCES:
        notes.append("With so few validation objects, the true error is well above the spread.")
    if has_backgrounds:
        notes.append("Composites also differ by their backgrounds: compare them between rows only.")
    else:
        notes.append("The stamps are on validation photos whose real object was hidden.")
    return notes
