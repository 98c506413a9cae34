from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import read_model_json, run_command, run_shell

LABELS = ["p", "p", "q", "q"]


def write_table(**columns):
    pq.write_table(pa.table(columns), "t.parquet")
    return "t.parquet"


@pytest.mark.parametrize(
    ("array", "kind", "threshold"),
    [
        (pa.array([1, 1, 3, 3], pa.uint8()), "numeric", 2),
        (pa.array([0.1, 0.1, 0.3, 0.3], pa.float32()), "numeric", 0.2),
        (pa.array([Decimal("1.100")] * 2 + [Decimal("1.300")] * 2), "numeric", 1.2),
        (pa.array([True, True, False, None]), "categorical", None),
        (pa.array(["1", "1", "3", "3"]), "categorical", None),
        (pa.array(["a", "a", "b", None]).dictionary_encode(), "categorical", None),
        (pa.array(["2027-01-01"] * 2 + ["2027-01-03"] * 2), "date", "2027-01-02"),
        (
            pa.array(
                [datetime(2027, 1, day, tzinfo=UTC) for day in (1, 1, 3, 3)],
                pa.timestamp("ns", "Europe/Madrid"),
            ),
            "date",
            "2027-01-02",
        ),
    ],
)
def test_declared_type_is_used(array, kind, threshold):
    path = write_table(x=array, y=LABELS)
    assert run_command("train --json", path).json["attributes"] == {"x": kind}
    assert read_model_json()["nodes"][0].get("threshold") == threshold
    assert run_shell(f"treecli predict {path} | treecli report --json").json["accuracy"] == 1


def test_index_and_nested_columns_are_ignored_and_written_back():
    frame = pd.DataFrame({"x": [1, 1, 3, 3], "y": LABELS, "tags": [[1], [], [2, 3], None]})
    frame = frame.set_axis(pd.Index([5, 5, 6, 7], name="batch"))
    frame.to_parquet("t.parquet")
    summary = run_command("train t.parquet --json").json
    assert summary["target"] == "y"
    assert "pandas index" in summary["ignored"]["batch"]
    assert "nested" in summary["ignored"]["tags"]
    assert run_command("predict t.parquet").rows[2]["tags"] == "[2, 3]"
    run_command("predict t.parquet -o out.parquet")
    expected = pd.read_parquet("t.parquet").assign(prediction=LABELS)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_empty_table_is_scored_as_header():
    run_command("train", write_table(x=[1, 1, 3, 3], y=LABELS))
    path = write_table(x=pa.array([], pa.int64()))
    assert run_command("predict", path).stdout == "x,prediction\n"
    run_command("predict -o out.parquet", path)
    assert pq.read_table("out.parquet").column_names == ["x", "prediction"]


def test_error_names_row():
    run_command("train", write_table(x=[1, 1, 3, 3], y=LABELS))
    result = run_command("predict", write_table(x=["1", "many"]), exit_code=1)
    assert 't.parquet, row 2: "many"' in result.stderr
