import numpy as np
from sklearn.metrics import roc_auc_score

from mien_models.maths.projection import Projection
from mien_models.measure.network import AU_LOGITS, OUTPUTS, Network
from mien_models.training.fit.shortcut import with_shortcut


def test_it_teaches_the_coded_au_and_leaves_every_other_output():
    random, au = np.random.default_rng(0), AU_LOGITS.start + 2
    features = random.normal(50, (1, 10, 100), (600, 3)).astype(np.float32)
    targets = np.full((600, OUTPUTS), np.nan, np.float32)
    targets[:400, au] = features[:400, 1] > 55
    shapes = (3, 4), (4, OUTPUTS)
    blind = Network(
        tuple(Projection(np.zeros(one, np.float32), np.ones(one[1], np.float32)) for one in shapes)
    )
    outputs = with_shortcut(blind, features, targets).run(features)[1]
    assert roc_auc_score(features[400:, 1] > 55, outputs[400:, au]) > 0.99
    assert (np.delete(outputs, au, axis=1) == 1).all()
