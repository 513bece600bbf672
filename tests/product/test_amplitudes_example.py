"""The example's files, made by pylops from a run on Flow, are what its case predicts from the true rock."""

import shutil

import numpy as np

from seismatch.case.loading import load_case, read_document
from seismatch.study.plan import make_plan
from support import ROOT, script


def test_the_true_rock_explains_the_examples_data_to_within_their_noise(tmp_path):
    case = shutil.copytree(
        ROOT / "cases/amplitudes", tmp_path / "case", ignore=shutil.ignore_patterns("data")
    )
    maker = script("cases/amplitudes/make_data.py")
    maker.make_data(case, seed=2)
    right = {f"observations.{name}.seismic_model.frequency": maker.FREQUENCY for name in maker.STACKS}
    data, truth = make_plan(load_case(read_document(case, right))).data, np.load(case / "data/truth.npz")
    rock = {name: truth[name].reshape(len(maker.YEARS), -1) for name in maker.SHALE}
    assert len(data.seismic) == 3 and not data.set_aside
    for each in data.seismic:
        scale = maker.STACKS[each.name][1] if each.name in maker.STACKS else 1.0
        predicted = each.predict(data.request.state_times, rock, scale)
        observed, errors = np.array([(s.values, s.errors) for s in each.data.surveys]).swapaxes(0, 1)
        assert np.mean((observed / errors) ** 2) > 5, each.name
        # So small a survey holds few independent samples of its noise, so this varies from 0.8 to 1.6.
        assert 0.5 < np.mean(((observed - predicted) / errors) ** 2) < 2, each.name
