"""What a call may do where no probe sees it, judged by the callee's name."""

from __future__ import annotations

from typing import Literal, NamedTuple

from tree_sitter import Node

from wattlens.ir.library import PURE_EFFECTS, known_function
from wattlens_trainer.profile.probes.known_names import KnownNames, Local, last_word
from wattlens_trainer.profile.probes.syntax import Syntax, part, unwrapped

Role = Literal[
    "arithmetic",  # one operation, as `sqrt` is
    "conversion",
    "harmless",  # writes nothing that the program can read, or runs code that has probes
    "reads",
    "user",  # declared in the user's files; the runtime knows whether it has probes
    "writes",  # through its arguments
    "changes",  # memory that its arguments do not show, as a method or `calloc` does
    "copies",
    "fills",
    "jumps",
    "exits",
    "ends",  # the process, without running exit handlers
    "untouchable",  # its arguments are not ordinary values
]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CASTS = _words("static_cast reinterpret_cast const_cast dynamic_cast size_t move forward")
_JUMPS = _words("longjmp _longjmp siglongjmp __builtin_longjmp pthread_exit thrd_exit")
_ENDS = _words("_exit _Exit quick_exit")
_UNTOUCHABLE = _words(
    """setjmp _setjmp __sigsetjmp sigsetjmp typeid noexcept decltype typeof __typeof__ __typeof __alignof__
    alignof __builtin_constant_p __builtin_choose_expr __builtin_types_compatible_p __builtin_classify_type
    __builtin_offsetof __builtin_va_start __builtin_va_arg __builtin_va_end __builtin_va_copy __builtin_tgmath
    __builtin_object_size __builtin_shufflevector __builtin_convertvector _Static_assert static_assert"""
)
_HARMLESS = _words(
    """__assert_fail __errno_location __ctype_b_loc __builtin_expect __builtin_prefetch __builtin_alloca get
    begin end size make_pair real imag norm conj arg polar epsilon infinity lowest distance omp_get_num_threads
    omp_get_max_threads __builtin_inff __builtin_inf __builtin_huge_val __builtin_huge_valf __builtin_nanf"""
)
SIZE_METHODS = _words("size length rows cols width height channels total")
_ACCESSORS = SIZE_METHODS | _words(
    "at data begin end cbegin cend rbegin rend front back empty get ptr real imag c_str capacity"
)
# A user's class may have a method of such a name too, which says nothing of a container's.
_MUTATORS = _words("assign clear resize reserve swap fill push_back emplace_back insert erase reset read")


_ROLES: dict[str, Role] = {
    **dict.fromkeys(_JUMPS, "jumps"),
    **dict.fromkeys(_ENDS, "ends"),
    **dict.fromkeys(_HARMLESS, "harmless"),
    **dict.fromkeys(("memcpy", "memmove"), "copies"),
    "memset": "fills",
}


class Callee(NamedTuple):
    role: Role
    name: str = ""


def callee_of(call: Node, syntax: Syntax, names: KnownNames, local: dict[str, Local]) -> Callee:
    function = unwrapped(part(call, "function"))
    if function.type == "primitive_type":
        return Callee("conversion")
    if function.type == "field_expression":
        return _method(last_word(syntax.plain(part(function, "field"))), names)
    if function.type not in ("identifier", "number_literal", "qualified_identifier", "template_function"):
        return Callee("harmless")
    spelled = syntax.plain(function)
    name = last_word(spelled)
    is_own = name in names.functions and not spelled.lstrip(":").startswith(("std::", "cv::"))
    if name in _UNTOUCHABLE:
        return Callee("untouchable")
    if name in _CASTS or (name in names.types and not is_own):
        return Callee("conversion", name)
    if name == spelled and (name in local or (name in names.variables and not is_own)):
        return Callee("harmless")
    return Callee("user", name) if is_own else Callee(_library_role(name), name)


def _method(name: str, names: KnownNames) -> Callee:
    if name in _MUTATORS:
        return Callee("changes", name)
    if name in names.functions:
        return Callee("harmless" if name in _ACCESSORS else "user", name)
    return Callee("harmless" if name in _ACCESSORS or name in names.fields else "changes", name)


def _library_role(name: str) -> Role:
    if name in _ROLES:
        return _ROLES[name]
    known = known_function(name, False, False) or known_function(
        name.removeprefix("__builtin_"), False, False
    )
    if known is None:
        return "arithmetic" if name.startswith("__builtin_is") else "writes"
    if known.effect in PURE_EFFECTS:
        return "arithmetic"
    if known.effect in ("reads", "output"):
        return "reads"
    if known.effect in ("allocate", "free"):
        return "changes"
    if known.effect == "exit":
        return "exits"
    return "harmless" if known.effect in ("state", "same", "precondition") else "writes"
