import numpy as np

from mien_models.measure.expression import Context


def test_context_is_the_same_at_any_frame_rate():
    def at_end(times_s):
        context = Context()
        gaps_s = [None, *np.diff(times_s)]
        return [
            context.step(np.array([3 * time_s]), gap) for time_s, gap in zip(times_s, gaps_s, strict=True)
        ][-1]

    uneven_s = np.array([0, 0.01, 0.01, 0.2, 0.25, 0.4])
    np.testing.assert_allclose(at_end(uneven_s), at_end(np.linspace(0, 0.4, 241)))
    assert at_end(uneven_s)[1] > 0.3
