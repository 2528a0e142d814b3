"""What runs a network."""

from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

import numpy as np

from glassdepth.network.spec import Outputs


class Engine(Protocol):
    device: str
    """In words, for the user."""

    def many_calls(self) -> AbstractContextManager[int]:
        """Favour throughput for a while. Gives the number of threads that it takes to keep the device busy."""
        return nullcontext(3)

    def warm_up(self, photo_size: tuple[int, int]) -> None:
        """Do now all that would speed up later calls at this size."""
        self(np.zeros((*photo_size[::-1], 3), np.uint8), photo_size)

    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int], zoom: int = 1) -> Outputs[np.ndarray]:
        """From H×W×3 uint8 to float32 maps, at `zoom` times the usual size. Several threads may call at once."""
