"""A seed in, a nest out."""

from port.random_nests.builder import Builder
from port.random_nests.shapes import SHAPES


def generate(seed):
    build = Builder(seed)
    # In turn, so that even a short run has every shape.
    return build.nest(SHAPES[seed % len(SHAPES)](build))
