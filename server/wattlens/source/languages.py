"""The four languages: which file is which, and what each predefines."""

import re
from pathlib import Path
from typing import Literal

from wattlens.source.lexer import STRING, blank_comments

Language = Literal["c", "cpp", "cuda", "opencl"]

_SUFFIXES: dict[Language, str] = {
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tpp",
    "cuda": ".cu .cuh",
    "opencl": ".cl .ocl",
}
LANGUAGE_OF_SUFFIX = {suffix: name for name, listed in _SUFFIXES.items() for suffix in listed.split()}

# What no C header has. Each part is bounded, so that the search stays linear.
_CPP_ONLY = re.compile(
    r"""^[ \t]*(?:
        template\s*< | (?:using\s+)?namespace\s+[\w{] | using\s+\w+\s*= | \#[ \t]*include[ \t]*<\w+>
      | (?:enum\s+)?class(?:\s+\w+){1,3}\s*[:{] | (?:public|private|protected)\s*:
    )
    | (?<=[\w>])::[^\W\d] | _cast\s*< | \b(?:nullptr|constexpr|noexcept)\b | \boperator\s*(?:\(\)|\[\]|[-+*/<>=]+)\s*\(
    | [(,]\s*(?:const\s+)?(?:float|double|int|long|unsigned|char|bool|\w+_t)\s*\(?&\s*\w
    | [(,]\s*const\s+\w+\s*&\s*\w
    | \bfor\s*\([^;():?]{1,200}:[^;{}]{1,200}\) | \bauto[\s&*]+\w+\s*= | =\s*new\s+\w
    | \bstruct\s+\w+\s*(?::\s*\w|\{[^{}]{0,4000}\)\s*(?:const\s*)?\{)
    | ^[ \t]*(?!else\b)(?:\w+[ \t*]+){1,4}\w+\s*\((?:[^(){};]{0,400},)?\s*\w+\s*&\s*\w+\s*(?:,[^(){};]{0,400})?\)\s*\{
    """,
    re.MULTILINE | re.VERBOSE,
)
_CUDA_ONLY = re.compile(r"^[ \t]*(?:\w+[ \t]+){0,4}__(?:global|device)__\s+\w", re.MULTILINE)
# A C header keeps what it offers to C++ or CUDA behind such a test. That counts only if it has a loop.
_OPTIONAL = re.compile(
    r"^[ \t]*#[ \t]*if(?:def|[ \t]+defined)?[ \t(]*__(?:cplusplus|CUDACC__)\b[\s\S]*?(?:^[ \t]*#[ \t]*e[ln]|\Z)",
    re.MULTILINE,
)
_LOOP = re.compile(r"\bfor\s*\(")
_STRING = re.compile(STRING)
_SNIFFED = 200_000

_EVERYWHERE = """
__STDC__ 1; __GNUC__ 11; __GNUC_MINOR__ 4; __linux__ 1; __unix__ 1; __LP64__ 1; __LINE__; __FILE__; __COUNTER__
__attribute__(x); __declspec(x); __extension__; __restrict __restrict__; __inline inline; __inline__ inline
__forceinline inline; __builtin_expect(x, y) (x); alignas(x); _Alignas(x)
"""
_STANDARD_HEADERS = """
NULL 0; EOF (-1); CHAR_BIT 8; UCHAR_MAX 255; SCHAR_MAX 127; SCHAR_MIN (-128); SHRT_MAX 32767; SHRT_MIN (-32768)
USHRT_MAX 65535; INT_MAX 2147483647; INT_MIN (-2147483647-1); UINT_MAX 4294967295u; RAND_MAX 2147483647
LONG_MAX 9223372036854775807L; LLONG_MAX LONG_MAX; SIZE_MAX 18446744073709551615uL; UINT8_MAX 255
INT16_MAX 32767; INT16_MIN (-32768); UINT16_MAX 65535; INT32_MAX INT_MAX; INT32_MIN INT_MIN; UINT32_MAX UINT_MAX
FLT_MAX 3.40282347e38f; FLT_MIN 1.17549435e-38f; FLT_EPSILON 1.1920929e-7f; INFINITY 1e39f; NAN 2e39f
DBL_MAX 1.7976931348623157e308; DBL_MIN 2.2250738585072014e-308; DBL_EPSILON 2.220446049250313e-16
HUGE_VAL 1e309; HUGE_VALF 1e39f; M_PI 3.14159265358979323846; M_PI_2 (M_PI/2); M_PI_4 (M_PI/4); CV_PI M_PI
M_E 2.718281828459045; M_SQRT2 1.4142135623730951; M_SQRT1_2 (1/M_SQRT2); M_LN2 0.6931471805599453
M_LN10 2.302585092994046; M_PI_F 3.14159265f; EXIT_SUCCESS 0; EXIT_FAILURE 1
"""
_CPP = "__cplusplus 201703L"
# Kernel qualifiers become words that the grammars accept anywhere; `source.outline` looks for them.
_BY_LANGUAGE: dict[Language, str] = {
    "c": "__STDC_VERSION__ 201710L; _Complex; __thread; _Thread_local; _Atomic volatile",
    "cpp": _CPP,
    "cuda": f"{_CPP}; __CUDACC__ 1; __launch_bounds__(...); __align__(x); __managed__",
    "opencl": """
        __OPENCL_VERSION__ 120; cl_khr_fp64 1
        __global; global; __local static; local static; __constant const; constant const
        __private; private; __kernel _Noreturn; kernel _Noreturn; __read_only; read_only; __write_only; write_only
    """,
}


def _definitions(listed: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split("[;\n]", listed))))


def predefined_macros(language: Language) -> tuple[str, ...]:
    """Each as it would follow `#define`."""
    return _definitions(f"{_EVERYWHERE};{_BY_LANGUAGE[language]}")


# System headers are not read. These stand in for their constants once any of them is included.
STANDARD_MACROS = _definitions(_STANDARD_HEADERS)
# The stand-ins that are not the real values, and what they stand for.
STAND_INS = {"1e39f": "INFINITY", "2e39f": "NAN", "1e309": "HUGE_VAL"}


def language_of(path: Path, text: str) -> Language:
    language = LANGUAGE_OF_SUFFIX.get(path.suffix.lower(), "cpp")
    # `.h` is shared by C and C++, and `.C` is C++ by convention but C on systems that ignore case.
    if language != "c" or path.suffix == ".c":
        return language
    code = _STRING.sub('""', blank_comments(text[:_SNIFFED])[0])
    code = _OPTIONAL.sub(lambda part: part[0] if _LOOP.search(part[0]) else "", code)
    return "cuda" if _CUDA_ONLY.search(code) else "cpp" if _CPP_ONLY.search(code) else "c"


def is_cpp(language: Language) -> bool:
    return language in ("cpp", "cuda")


def may_hold_sources(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in ("node_modules", "CMakeFiles")
