import numpy as np
import pytest

from mien_models.training.fit.convnets import ConvDesign, exported, torch_module, train_convnet
from tests import needs

DESIGN = ConvDesign(
    (14, 10, 3), ((4, 2, 5), (3, 1, 6), (3, 2, 7)), hidden=8, outputs=2, steps=80, learning_rate=0.02
)


def test_the_exported_network_gives_what_pytorch_gives():
    torch = needs.torch()
    module, pictures = torch_module(DESIGN), 3 * torch.randn(16, 3, 14, 10) + 1
    module(pictures)  # moves the normalisations off their start
    expected = module.eval()(pictures).numpy(force=True)
    outputs = exported(module, DESIGN).run(pictures.permute(0, 2, 3, 1).numpy())[1]
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    with pytest.raises(ValueError, match="shape"):
        exported(module, DESIGN).run(np.zeros((1, 10, 14, 3), np.float32))


def test_it_learns_which_half_is_brighter():
    def draw(random):
        upper = random.random(32) < 0.5
        pictures = random.standard_normal((32, 14, 10, 3), np.float32)
        pictures[:, :7] += np.where(upper, 1, -1)[:, None, None, None]
        return pictures, np.column_stack([~upper, upper]).astype(np.float32)

    network = train_convnet(DESIGN, draw, needs.torch().nn.functional.cross_entropy, seed=0)
    pictures, targets = draw(np.random.default_rng(1))
    assert (network.run(pictures)[1].argmax(axis=1) == targets.argmax(axis=1)).all()
