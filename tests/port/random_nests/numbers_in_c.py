"""C's number types."""

SIGNED = ("signed char", "short", "int", "long", "long long")
UNSIGNED = ("unsigned char", "unsigned short", "unsigned", "unsigned long")
INTEGERS = (*SIGNED, *UNSIGNED)
REALS = ("float", "double")
USUAL_INTEGERS = ("int",) * 8 + INTEGERS
BYTES = {
    **dict(zip(INTEGERS, (1, 2, 4, 8, 8, 1, 2, 4, 8), strict=True)),
    "float": 4,
    "double": 8,
    "bool": 1,
}


def layout(type_):
    """As `trial_fill` and `trial_show` take it."""
    return f"'{'f' if type_ in REALS else 'i' if type_ in SIGNED else 'u'}', {BYTES[type_]}"


def small_range(type_):
    return (0, 100) if type_ in UNSIGNED else (-100, 100)


def made_small(type_, integer):
    """Every stored value stays small, so no chain of kernels overflows and sums of reals are exact."""
    if type_ in REALS:
        return f"(int)(({integer}) % 101) * 0.25{'f' * (type_ == 'float')}"
    return f"({'unsigned' if type_ in UNSIGNED else 'int'})({integer}) % 101"
