import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import blob, save, write_mask_folder
from tf_stamps import Stamper, StampError
from tf_stamps.config.stamps import Filters
from tf_stamps.data.sources import read_catalogue
from tf_stamps.evaluation import kid, report, scoring
from tf_stamps.evaluation.scenes import with_object_hidden
from tf_stamps.evaluation.specimens import VIEWS, Specimen
from tf_stamps.geometry import Box


def test_the_estimator_matches_its_definition():
    x, y = np.random.default_rng(0).normal(size=(2, 5, 3))

    def mean_kernel(pairs):
        return np.mean([(np.dot(a, b) / 3 + 1) ** 3 for a, b in pairs])

    within = sum(mean_kernel(itertools.permutations(side, 2)) for side in (x, y))
    assert kid.squared_mmd(x, y) == pytest.approx(within - 2 * mean_kernel(itertools.product(x, y)))


def test_kid_is_about_zero_for_one_distribution_and_ranks_others():
    real, same, other = np.random.default_rng(0).normal(size=(3, 200, 64))
    near, far = kid.kid_subsets(same, real), kid.kid_subsets(other + 0.5, real)
    assert abs(near.mean()) < 1 < far.mean() and near.min() < 0 and len(near) == 50
    assert kid.win_shares([near, far, near]) == [0.5, 0, 0.5]


def test_objects_are_cut_out_onto_grey_at_1_1_times_their_box():
    photo, box = Image.new("RGB", (300, 200), "red"), Box(0, 50, 200, 150)
    view = Specimen.of(photo, box, Image.new("L", box.size, 255)).views["objects"]
    assert view.shape == (128, 128, 3) and (view[0] == 128).all() and (view[:, 0] == 128).all()
    np.testing.assert_allclose(Box.around(view[..., 0] > 190), (6, 35, 122, 93), atol=1)


def test_a_hidden_object_leaves_no_trace():
    photo, mask = blob(0)
    hidden = with_object_hidden(save(photo, "a.png"), Box(*mask.getbbox())).photo()
    assert np.asarray(hidden).max() < 120 < np.asarray(photo).max()


def test_a_whole_evaluation_with_colour_features(horse):
    annotations = read_catalogue(write_mask_folder(Path("data"), 10), "blob")["blob"]
    with pytest.raises(StampError, match="two usable validation"):
        scoring.RealObjects.read(annotations, Filters(), 0)
    real = scoring.RealObjects.read(annotations, Filters(), 0.4)

    def colours(pictures):
        return np.mean(pictures, axis=(1, 2)) / 20 - 6

    with Stamper.load("butterfly") as butterfly:
        evaluation = scoring.evaluate({"a": horse, "<b>": butterfly}, real, [], colours, 4, VIEWS)
    rows = evaluation.figures["rows"]
    scores = {name: row["kid"]["objects"] for name, row in rows.items()}
    assert (
        max(scores[scoring.BASELINE]["mean"], scores[scoring.TRAINING]["mean"])
        < scores["a"]["mean"]
    )
    assert scores["a"]["count"] + scores["<b>"]["count"] == pytest.approx(1)
    assert rows["a"]["nearest_distance"] > rows[scoring.BASELINE]["nearest_distance"]
    assert rows["a"]["brightness"]["0.25"] < rows["a"]["brightness"]["1.0"]
    assert "object was hidden" in report.as_text(evaluation.figures)
    assert "<b>" not in report.as_html("<b>", evaluation)
