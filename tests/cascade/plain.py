"""Viola and Jones's cascade in plain NumPy, straight from the stages as a file states them."""

import numpy as np
import skimage.data

from followspot.cascade.model import Stage, Stump


def photo():
    return np.ascontiguousarray(skimage.data.astronaut()[..., 1])


def random_stages(random, width, height, counts=(3, 4, 6)):
    """Each passes about half of all windows."""

    def stump():
        rectangles = []
        for _ in range(random.integers(2, 4)):
            (left, right), (top, bottom) = (
                sorted(random.choice(side + 1, 2, replace=False).tolist()) for side in (width, height)
            )
            rectangles.append((left, top, right - left, bottom - top, float(random.integers(1, 4))))
        # The first rectangle balances the others, so that brightness alone does not decide.
        areas = [across * down * weight for _, _, across, down, weight in rectangles]
        rectangles[0] = (*rectangles[0][:4], -sum(areas[1:]) / areas[0] * rectangles[0][4])
        return Stump(rectangles, random.normal(0, 0.02), *random.uniform(-1, 1, 2).tolist())

    stages = [[stump() for _ in range(count)] for count in counts]
    return [Stage(sum(s.below + s.above for s in stumps) / 2 - 0.1, stumps) for stumps in stages]


def leaves(stumps, windows):
    """What each stump adds for each window, of an array whose last two axes are a window's."""
    inner = windows[..., 1:-1, 1:-1]
    norm = inner.std(axis=(-2, -1)) * inner.shape[-2] * inner.shape[-1]
    for stump in stumps:
        feature = sum(
            weight * windows[..., y : y + down, x : x + across].sum(axis=(-2, -1), dtype=float)
            for x, y, across, down, weight in stump.rectangles
        )
        yield np.where(feature < stump.threshold * norm, stump.below, stump.above)


def stages_passed(stages, windows, least_deviation):
    verdicts = [sum(leaves(stage.stumps, windows)) >= stage.threshold for stage in stages]
    lively = windows[..., 1:-1, 1:-1].std(axis=(-2, -1)) > least_deviation
    return np.cumprod(verdicts, axis=0).sum(axis=0) * lively
