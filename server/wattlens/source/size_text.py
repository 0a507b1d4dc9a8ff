"""Sizes as users write them, on the command line and in comments."""

import re

from wattlens.size_names import LARGEST_SIZE
from wattlens.source import constant_expression
from wattlens.source.lexer import IDENTIFIER, TOKEN

SIZE_NAME = r"[^\W\d](?:[\w.\[\]]|->|\(\))*"


def parse_size(text: str) -> int:
    """Raises ValueError with a message for the user."""
    tokens = [match[0] for match in TOKEN.finditer(text)]
    tokens = [
        str(int(float(token))) if re.fullmatch(r"\d{1,6}[eE]\d{1,2}", token) else token for token in tokens
    ]
    try:
        value = -1 if any(map(IDENTIFIER.fullmatch, tokens)) else constant_expression.evaluate(tokens)
    except ValueError:
        value = -1
    if not 0 <= value <= LARGEST_SIZE:
        raise ValueError(f"'{text}' is not a size; write a whole number or a product, such as 1920*1080")
    return value
