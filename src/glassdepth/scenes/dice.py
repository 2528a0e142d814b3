"""Random numbers in named streams, so that drawing more for one thing changes nothing else."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np


@dataclass
class Dice:
    key: tuple[str | int, ...]
    """The stream's name, which alone fixes its numbers."""

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(hashlib.sha256("/".join(map(str, self.key)).encode()).digest()))

    @cached_property
    def _forks(self) -> Counter[str]:
        return Counter()

    def fork(self, name: str) -> Self:
        """The stream of the next thing called `name`. Neither draws nor forks under other names affect it."""
        self._forks[name] += 1
        return replace(self, key=(*self.key, name, self._forks[name]))

    def rewound(self) -> Self:
        """This stream from its start, to make the same thing again."""
        return replace(self)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, fewest: int, most: int) -> int:
        return int(self.rng.integers(fewest, most + 1))

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def weighted[T](self, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()))
        return list(weights)[self.rng.choice(len(shares), p=shares / shares.sum())]

    def turn(self) -> float:
        return self.between(0, 2 * np.pi)
