import shutil

import onnx
import pytest

from wattlens.errors import InputError
from wattlens.estimate.effort import MODEL_FILE, EffortFeatures, effort_features, predict_effort
from wattlens.estimate.onnx_model import MODEL_FORMAT, load_session
from wattlens.shipped import MODELS_DIR

SHIPPED = MODELS_DIR / MODEL_FILE
VECTOR_ADD = "for (int i = 0; i < n; i++) c[i] = a[i] + b[i];"
BLUR = """for (int y = 1; y < h - 1; y++) {
    for (int x = 1; x < w - 1; x++) {
        float sum = 0;
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += weight[dy + 1][dx + 1] * in[(y + dy) * w + x + dx];
        out[y * w + x] = sum > 255 ? 255 : sum;
    }
}"""


def function_around(*nests):
    return "void f(void)\n{\n" + "\n".join(nests) + "\n}"


def predict(*nests):
    return predict_effort(nests, function_around(*nests))


def save_with_metadata(path, metadata):
    model = onnx.load(SHIPPED)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def test_features_describe_the_region_and_its_function():
    nests = [VECTOR_ADD + " // trailing comment", BLUR]
    features = effort_features(nests, function_around(*nests))
    assert (features.nests, features.function_lines, features.hotspot_lines) == (2, 13, 10)
    assert (features.statements, features.complexity) == (9, 7)


def test_the_shipped_model_takes_the_features_in_this_order():
    metadata = load_session(SHIPPED).get_modelmeta().custom_metadata_map
    assert tuple(metadata["features"].split(",")) == EffortFeatures._fields


def test_lines_to_write_are_the_ratio_times_the_lines_of_the_loop():
    effort = predict(BLUR)
    assert effort.lines == round(effort.loc_ratio * 9)
    assert 20 <= effort.lines <= 70


def test_a_one_line_loop_still_needs_a_kernel_and_its_host_code():
    effort = predict(VECTOR_ADD)
    assert effort.lines >= 15
    assert effort.loc_ratio == pytest.approx(effort.lines, abs=0.5)


def test_a_long_loop_takes_more_lines_but_less_in_proportion():
    body = "\n".join(f"    if (a[i] > {k}) b[i] += w[{k}] * (a[i + {k}] - a[i - {k}]);" for k in range(50))
    short, long = predict(VECTOR_ADD), predict("for (int i = 50; i < n; i++) {\n" + body + "\n}")
    assert long.lines > short.lines
    assert 1 < long.loc_ratio < short.loc_ratio
    assert 1 < long.halstead_ratio < short.halstead_ratio


def test_comments_and_pragmas_do_not_change_the_prediction():
    assert predict("// blur\n#pragma omp parallel for\n" + BLUR) == predict(BLUR)


@pytest.mark.parametrize("nests", [[], [""], ["for (int i = 0; i <"], ["EACH_PIXEL(p)"]])
def test_odd_fragments_get_a_prediction(nests):
    effort = predict_effort(nests, "")
    assert effort.lines > 0
    assert effort.halstead_ratio > 0


def test_a_session_is_shared_until_its_file_changes(tmp_path):
    path = tmp_path / MODEL_FILE
    shutil.copy(SHIPPED, path)
    first = load_session(path)
    assert load_session(path) is first
    assert first.get_session_options().intra_op_num_threads == 1
    save_with_metadata(path, {"format": "1", "note": "retrained"})
    assert load_session(path).get_modelmeta().custom_metadata_map["note"] == "retrained"


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx: cannot read"):
        load_session(tmp_path / "absent.onnx")


@pytest.mark.parametrize("kept_bytes", [0, 1000])
def test_a_truncated_model_is_named(tmp_path, kept_bytes):
    path = tmp_path / "cut.onnx"
    path.write_bytes(SHIPPED.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"cut\.onnx: not a usable ONNX model"):
        load_session(path)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"format": str(MODEL_FORMAT + 1)}, "upgrade wattlens"),
        ({}, "no format"),
        ({"format": "x"}, "no format"),
    ],
)
def test_a_model_of_another_format_is_refused(tmp_path, metadata, message):
    with pytest.raises(InputError, match=message):
        load_session(save_with_metadata(tmp_path / MODEL_FILE, metadata))
