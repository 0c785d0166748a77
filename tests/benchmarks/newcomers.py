"""How long a new face waits for its id while another is being tracked, which is when the finder works least.

python -m tests.benchmarks.newcomers
"""

import numpy as np

from followspot import Session
from tests.benchmarks.accuracy import print_table
from tests.footage import backdrop, jpeg, other_head, overlap, paste

FPS, PATIENCE = 30, 300  # frames
SIZES, HEIGHTS, TRIALS = ((640, 480), (1920, 1080)), (36, 64, 128), 6


def wait(size, height, panning, random):
    """Seconds from the newcomer's first frame to its first box."""
    session, arrival = Session(), int(random.integers(40, 55))
    x, y = random.uniform((0.5, 0.2), (0.85, 0.8)) * size
    for frame in range(arrival + PATIENCE):
        shift = round(size[0] / 40 * np.sin(frame / 8)) * panning
        picture = np.roll(backdrop(*size), shift, axis=1)
        paste(picture, 0.2 * size[0] + 20 * np.sin(frame / 9), size[1] / 2, size[1] / 480)
        box = frame >= arrival and paste(picture, x + shift, y, height / 106, picture=other_head())
        if any(overlap(target.box, box) > 0.5 for target in session.process(jpeg(picture)).targets):
            return (frame - arrival) / FPS
    return np.inf


def main():
    random = np.random.default_rng(0)
    print_table(
        ["Longest wait of six, s", *(f"{height} px face" for height in HEIGHTS)],
        [
            [
                f"{size[0]}x{size[1]}, {'moving' if panning else 'still'} camera",
                *(
                    (max(wait(size, height, panning, random) for _ in range(TRIALS)), ".1f")
                    for height in HEIGHTS
                ),
            ]
            for size in SIZES
            for panning in (False, True)
        ],
    )


if __name__ == "__main__":
    main()
