"""The names by which users can give a size."""

LARGEST_SIZE = 1 << 48
LAUNCH_SHAPE_NAMES = {f"{shape}.{axis}" for shape in ("blockDim", "gridDim") for axis in "xyz"}


def canonical(name: str) -> str:
    return name.replace(" ", "").replace("->", ".").removeprefix("this.")


def last_part(name: str) -> str:
    return name.rsplit(".", 1)[-1]


def names_of(size: str) -> tuple[str, str, str]:
    """`v` also sets `v.size()`, and `w` sets `im.w`."""
    return size, size.removesuffix(".size()"), last_part(size)
