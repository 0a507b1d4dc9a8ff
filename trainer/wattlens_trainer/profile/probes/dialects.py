"""How each probe is spelled in C and in C++.

A kind says what an operation works on, and the compiler works it out: 0 integers and pointers, 1 `float`,
3 wider reals, 4 a class with no destructor, 12 any other class. An operation's kind is its operands' or-ed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

INTEGER, SINGLE, WIDE, OWNING = 0, 1, 3, 12
READS, WRITES, HANDS_OVER, BY_NAME = 1, 2, 4, 8
UPDATE_SHIFT, ACCESS_SHIFT = 4, 8
# Each function counts in a variable of its own, and adds it to its thread's totals when it must.
DONE = "wattlens_done"
UNSEEN_WRITES = "wattlens_unseen_writes()"


class Dialect(ABC):
    def __init__(self, unit: str) -> None:
        self.unit = f"&{unit}"

    @abstractmethod
    def kind(self, expression: str) -> str:
        """A constant expression."""

    @abstractmethod
    def is_number(self, expression: str) -> str:
        """A constant expression."""

    @abstractmethod
    def used(self, place: str, code: int, only_pointer: bool = False) -> str:
        """The same place, with its access traced first."""

    @abstractmethod
    def assigned(self, place: str, operation: str, code: int) -> str:
        """`place operation`, traced after all that its right side reads."""

    @abstractmethod
    def size(self, slot: str, expression: str) -> str:
        """Stores the value if it is a whole number."""


class C(Dialect):
    def is_number(self, expression: str) -> str:
        integer, real = (f"__builtin_classify_type({sample})" for sample in ("0", "0.0"))
        return f"(1 << __builtin_classify_type({expression}) & (1 << {integer} | 1 << {real}))"

    def kind(self, expression: str) -> str:
        reals = f"float: {SINGLE}, _Complex float: {SINGLE}, " + "".join(
            f"{name}: {WIDE}, " for name in ("double", "long double", "_Complex double")
        )
        return f"_Generic(({expression}), {reals}default: {INTEGER})"

    def used(self, place: str, code: int, only_pointer: bool = False) -> str:
        at = f"wattlens_at{code >> ACCESS_SHIFT}"
        # A comma turns an array or a function into a pointer; neither is loaded.
        value = f"((void)0, *{at})"
        is_loaded = f"__builtin_types_compatible_p(__typeof__(*{at}), __typeof__({value}))"
        trace = f"wattlens_access(&{DONE}, (const volatile void *){at}, sizeof {value}, {self.unit}, {code}u)"
        return f"(*({{ __auto_type {at} = &({place}); if ({is_loaded}) {trace}; {at}; }}))"

    def assigned(self, place: str, operation: str, code: int) -> str:
        at, value = (f"wattlens_{word}{code >> ACCESS_SHIFT}" for word in ("at", "value"))
        trace = f"wattlens_access(&{DONE}, {at}, sizeof *{at}, {self.unit}, {code}u)"
        return f"({{ __auto_type {at} = &({place}); __auto_type {value} = (*{at} {operation}); {trace}; {value}; }})"

    def size(self, slot: str, expression: str) -> str:
        wholes = ("char", "short", "int", "long", "long long")
        cases = "".join(
            f"{sign} {name}: {expression}, " for name in wholes for sign in ("signed", "unsigned")
        )
        return f"{slot} = _Generic(({expression}), {cases}default: {slot})"


class Cpp(Dialect):
    def is_number(self, expression: str) -> str:
        return f"wattlens_type<decltype(({expression}))>::is_number"

    def kind(self, expression: str) -> str:
        return f"int(wattlens_type<decltype(({expression}))>::kind)"

    def used(self, place: str, code: int, only_pointer: bool = False) -> str:
        return f"(::wattlens_use<{code}u, {str(only_pointer).lower()}>{{&{DONE}, {self.unit}}}, ({place}))"

    def assigned(self, place: str, operation: str, code: int) -> str:
        return self.used(f"{place} {operation}", code)

    def size(self, slot: str, expression: str) -> str:
        return f"::wattlens_size({slot}, {expression}, 0)"
