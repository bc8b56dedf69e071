import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mien_models.maths.projection import discriminant_axes, expand_context, fit_projection


def labelled_points(count=5000, features=30):
    random = np.random.default_rng(0)
    labels = random.choice(5, count, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    noise = random.normal(size=(count, features)) @ random.normal(size=(features, features))
    return 7 + 3 * random.normal(size=(5, features))[labels] + noise, labels


def assert_same_up_to_sign(ours, theirs):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=5e-3)


@pytest.mark.parametrize("standardise", [False, True])
def test_agrees_with_scikit_learn(standardise):
    points, labels = labelled_points()
    peer = make_pipeline(StandardScaler(with_std=standardise), PCA(12), LinearDiscriminantAnalysis())
    projection = fit_projection(points, labels, principal=12, dimensions=10, standardise=standardise)
    assert projection.dimensions == 4
    assert_same_up_to_sign(projection.transform(points), peer.fit_transform(points, labels))


def test_shrinkage_agrees_with_scikit_learns_decision_rule():
    points, labels = labelled_points(200)
    axes = discriminant_axes(points, labels, 4, shrinkage=0.3)
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3).fit(points, labels)
    contrasts = (peer.means_ - peer.means_[0]) @ axes @ axes.T
    np.testing.assert_allclose(contrasts, peer.coef_ - peer.coef_[0], atol=1e-8)


def test_constant_features_and_too_few_frames_stay_finite():
    points, labels = labelled_points(12)
    points[:, :5] = 3
    projection = fit_projection(points, labels, principal=100, dimensions=4, standardise=True)
    assert np.isfinite(projection.transform(points)).all()
    assert not projection.matrix[:5].any()


def test_context_repeats_the_ends():
    expanded = expand_context(np.array([[1, 10], [2, 20], [3, 30]]))
    assert expanded.tolist() == [[1, 10, 1, 10, 2, 20], [1, 10, 2, 20, 3, 30], [2, 20, 3, 30, 3, 30]]
