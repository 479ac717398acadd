"""Writes digits that are shifted one pixel down and to the right, to fine-tune on and to score by.

Needs: pip install scikit-learn

The data and the split are those of train.py, so the network has seen no held-out image in any form.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

FOLDER = Path(__file__).parent
SEED = 0
TRAINING_COUNT = 400


def main() -> None:
    digits = load_digits()
    shifted = np.pad(digits.images[:, :-1, :-1], ((0, 0), (1, 0), (1, 0)))
    images = (shifted[:, np.newaxis] / 16).astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target, test_size=0.2, random_state=SEED, stratify=digits.target
    )
    np.savez_compressed(
        FOLDER / "shifted.npz",
        image=train_images[:TRAINING_COUNT],
        label=train_labels[:TRAINING_COUNT],
    )
    np.savez_compressed(FOLDER / "shifted_held_out.npz", image=test_images, label=test_labels)


if __name__ == "__main__":
    main()
