"""The ways to reach an element. Each maker returns a pattern, with {0} and {1} for the subscripts."""

from dataclasses import dataclass

POINT = "struct Point {\nint x;\nint y;\n};"
BUFFER = "struct Buffer {\nint size;\nint* data;\n};"
_VIEW = """template <class T> struct View {
T* first;
T& operator[](int at) {
return first[at];
}
T& cell(int y, int x) {
return first[y * 16 + x];
}
};"""


def _pointer(draft):
    name = draft.pointer()
    return draft.pick(name + "[{0}]", name + "[{0}]", f"(*({name} + ({{0}})))")


def _restrict(draft):
    return draft.pointer("r", "input_ints_apart", "int* restrict") + "[{0}]"


def _global(draft, dimensions="[128]", subscripts="[{0}]"):
    name = draft.name("g")
    draft.define(f"{draft.pick('', 'static ')}int {name}{dimensions};")
    draft.global_setup.append(f"input_fill({name}, sizeof {name});")
    return name + subscripts


def _alias(draft):
    base = draft.pick(*draft.arrays) if draft.arrays and draft.risky() else array(draft, _pointer)
    if ".x" in base or ".y" in base:
        base = array(draft, _pointer)
    name, offset = draft.name("alias"), draft.pick("0", "1", "2", "n", "32")
    target = "&" + base.format(offset)
    if draft.chance(0.15):
        draft.uses("pointer chosen at run time")
        target = f"n > m ? {target} : {draft.pointer()}"
    draft.add(0, f"int* {name} = {target};")
    return name + "[{0}]"


def _field_pointer(draft):
    name = draft.name("buffer")
    draft.define(BUFFER)
    made = f'Buffer {name}_ = {{n, input_ints("{name}")}};', f"Buffer* {name} = &{name}_;"
    return draft.parameter(f"struct Buffer* {name}", *made, name=name) + "->data[{0}]"


def _field(draft):
    draft.define(POINT)
    name = draft.pointer("points", type_="struct Point*")
    draft.arrays.append(name + "[{0}].y")
    return name + "[{0}].x"


def _pasted(draft):
    draft.define("#define ELEMENT(stem, number, at) stem##number[at]")
    return f"ELEMENT(a, {draft.pointer()[1:]}, {{0}})"


def _pointer_accessor(draft):
    draft.define("static int* slot(int* first, int at) {\nreturn first + at;\n}")
    return f"(*slot({draft.pointer()}, {{0}}))"


def vector(draft, size="128"):
    name = draft.name("v")
    return draft.parameter(f"std::vector<int>& {name}", f"auto {name} = input_vector({size});", name=name)


def span(draft, size="128"):
    name = draft.name("span")
    made = f'std::span<int> {name}(input_ints("{name}"), {size});'
    return draft.parameter(f"std::span<int> {name}", made, name=name)


def _vector(draft):
    return vector(draft) + draft.pick("[{0}]", "[{0}]", ".at({0})", ".data()[{0}]")


def _span(draft):
    if draft.chance(0.5):
        return span(draft) + "[{0}]"
    whole, part = span(draft), draft.name("part")
    draft.add(0, f"std::span<int> {part} = {whole}.subspan({draft.pick(1, 32)});")
    draft.arrays.append(whole + "[{0}]")
    return part + "[{0}]"


def _std_array(draft):
    name = draft.name("fixed")
    made = f"std::array<int, 128> {name};", f"input_fill(&{name}, sizeof {name});"
    return draft.parameter(f"std::array<int, 128>& {name}", *made, name=name) + "[{0}]"


def _iterator(draft):
    whole, name = vector(draft), draft.name("it")
    draft.add(0, f"auto {name} = {whole}.begin() + {draft.pick(0, 1)};")
    draft.arrays.append(whole + "[{0}]")
    return name + "[{0}]"


def _vector_twin(draft):
    """A copy of a vector shares nothing with it; a reference to it, everything."""
    whole, name = vector(draft), draft.name("twin")
    draft.add(0, f"{draft.pick('auto', 'auto&', 'std::vector<int>', 'std::span<int>')} {name} = {whole};")
    draft.arrays.append(whole + "[{0}]")
    return name + "[{0}]"


def _view(draft, use="[{0}]"):
    name = draft.name("view")
    draft.define(_VIEW)
    draft.uses("template", "method")
    made = f'View<int> {name} = {{input_ints("{name}")}};'
    return draft.parameter(f"View<int>{draft.pick('&', '')} {name}", made, name=name) + use


def _lambda_accessor(draft):
    name = draft.name("element")
    draft.add(0, f"auto {name} = [&](int at) -> int& {{\nreturn {draft.pointer()}[at];\n}};")
    return name + "({0})"


def array(draft, maker=None):
    """Makes a new array of one dimension."""
    maker = (
        maker
        or (draft.chance(0.25) and _pointer)
        or draft.choose(
            {
                "restrict": _restrict,
                "global": _global,
                "local alias": _alias,
                "pointer in a struct": _field_pointer,
                "struct field": _field,
                "macro pasting": _pasted,
                "accessor returning a pointer": _pointer_accessor,
            },
            cpp={
                "std::vector": _vector,
                "std::array": _std_array,
                "std::span": _span,
                "iterator": _iterator,
                "copy or view of a vector": _vector_twin,
                "accessor returning a reference": _view,
                "lambda": _lambda_accessor,
            },
        )
    )
    draft.arrays.append(maker(draft))
    return draft.arrays[-1]


@dataclass
class Grid:
    pattern: str
    width: str | None = None
    """Set if rows are exactly this long, so that only counters with this extent may be columns."""


def _linearised(draft, width):
    return Grid(f"{draft.pointer()}[({{0}}) * {width} + {{1}}]", width)


def _pitched(draft, width):
    draft.parameter("int ld", "int ld = input_pitch();", name="ld")
    draft.define("#define INDEX(y, x) ((y) * ld + (x))")
    return Grid(draft.pointer() + draft.pick("[({0}) * ld + {1}]", "[INDEX({0}, {1})]"))


def _rows(draft, width):
    return Grid(draft.pointer("rows", "input_rows", "int**") + "[{0}][{1}]")


def _table(draft, width):
    name = draft.name("table")
    draft.parameter(f"std::vector<std::vector<int>>& {name}", f"auto {name} = input_table();", name=name)
    return Grid(name + "[{0}][{1}]")


def _mat(draft, use):
    name = draft.name("image")
    made = f'cv::Mat {name} = {{16, 16, (unsigned char*)input_ints("{name}"), 64}};'
    draft.parameter(f"cv::Mat& {name}", made, name=name)
    if draft.chance(0.3):
        draft.uses("shallow copy of a cv::Mat")
        draft.grids.append(Grid(name + use))
        draft.add(0, f"cv::Mat {name}_copy = {name};")
        name += "_copy"
    return Grid(name + use)


def grid(draft, width):
    """Makes a new array of two dimensions."""
    maker = draft.choose(
        {
            "linearised subscript": _linearised,
            "row pitch": _pitched,
            "pointer-to-pointer rows": _rows,
            "array of arrays": lambda *_: Grid(_global(draft, "[16][16]", "[{0}][{1}]")),
        },
        cpp={
            "vector of vectors": _table,
            "cv::Mat::at": lambda *_: _mat(draft, ".at<int>({0}, {1})"),
            "cv::Mat::ptr": lambda *_: _mat(draft, ".ptr<int>({0})[{1}]"),
            "accessor returning a reference": lambda *_: Grid(_view(draft, ".cell({0}, {1})")),
        },
    )
    draft.grids.append(maker(draft, width))
    return draft.grids[-1]
