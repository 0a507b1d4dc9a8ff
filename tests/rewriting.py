"""Random rewrites of C that keep its meaning, written without the tokenizer that they test."""

import random
import re

_KEPT = {
    *("for", "while", "if", "else", "break", "continue"),
    *("int", "long", "float", "double", "unsigned", "char", "size_t"),
}
_VARIABLE = re.compile(r"(?<![\w.%])[A-Za-z_]\w*\b(?!\()")
_BRACED_STATEMENT = re.compile(r"\{(\s*[^{};]*;\s*)\}")
_GAPS = (" ", "  ", "\t", "\n", "\r\n", " /* for (;;) { */ ", " // }\n", "\n#pragma unroll\n", " \\\n")


def rename(code: str, rng: random.Random) -> str:
    """Deals the variables' names out afresh, along with some that look like other things."""
    names = sorted(set(_VARIABLE.findall(code)) - _KEPT)
    pool = sorted({*names, "exp", "max", "new", "e", "format", "_x1", "a_rather_long_name"})
    new_names = dict(zip(names, rng.sample(pool, len(names)), strict=True))
    return _VARIABLE.sub(lambda match: new_names.get(match[0], match[0]), code)


def reformat(code: str, rng: random.Random) -> str:
    """Drops some braces around single statements, and changes the spacing and comments."""
    code = _BRACED_STATEMENT.sub(lambda match: rng.choice((match[0], match[1])), code)
    code = re.sub(r'("[^"]*")|\s+', lambda match: match[1] or rng.choice(_GAPS), code)
    return re.sub(r" ?([\[\],]) ?", lambda match: rng.choice((match[1], f" {match[1]} ")), code)
