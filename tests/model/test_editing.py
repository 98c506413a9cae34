from pathlib import Path

import pytest

from tests.support import (
    predict_classes,
    read_model_json,
    read_rows,
    run_command,
    run_shell,
    train_table,
    write_columns,
    write_file,
)


def test_collapsing_node_reports_accuracy_change():
    train_table("golf.csv")
    assert "Training accuracy: 100.0% → 85.7%" in run_command("edit --node 1 --leaf").stdout
    assert read_model_json()["nodes"][1] == {
        "id": 1,
        "class": "no",
        "counts": {"no": 3, "si": 2},
        "chosen_by": "edit",
    }
    assert "--force" in run_command("train golf.csv", exit_code=1).stderr


def test_leaf_class_edit_needs_no_training_table():
    train_table("golf.csv")
    Path("golf.csv").unlink()
    run_command("edit --node 7 --class NO -o other.json")
    table = "Día,Humedad,Viento / nublado,alta,débil"
    assert (predict_classes(table), predict_classes(table, "-m other.json")) == (["si"], ["no"])


def test_new_split_counts_come_from_training_table():
    train_table("golf.csv")
    run_command("edit --node 1 --split temperatura")
    assert [node["counts"] for node in read_model_json()["nodes"][2:5]] == [
        {"no": 2},
        {"si": 1},
        {"no": 1, "si": 1},
    ]
    run_command("edit --node 1 --split temperatura --at fria,templada")
    assert [(node["class"], node["counts"]) for node in read_model_json()["nodes"][2:4]] == [
        ("no", {"no": 2}),
        ("si", {"no": 1, "si": 2}),
    ]


def test_threshold_edit_keeps_subtrees():
    before = train_table("clientes.csv")["nodes"]
    node = next(node for node in before if node.get("attribute") == "distancia_km")
    output = run_command(f"edit --node {node['id']} --at 7,5").stdout
    after = read_model_json()["nodes"]
    assert [other_node.get("attribute") for other_node in after] == [
        other_node.get("attribute") for other_node in before
    ]
    left_rows = [
        row
        for row in read_rows("clientes.csv")
        if row["tarjeta"] == "sí" and float(row["distancia_km"]) <= 7.5
    ]
    assert sum(after[node["id"] + 1]["counts"].values()) == len(left_rows)
    assert f"→ {run_command('report --json').json['accuracy']:.1%}" in output


def test_date_threshold_uses_training_date_format():
    train_table("x,y / 04/01/2027,a / 24/01/2027,b / 24/03/2027,b")
    run_command("edit --node 0 --at 01/02/2027")
    assert read_model_json()["nodes"][0]["threshold"] == "2027-02-01"


def test_split_edit_requires_unchanged_training_table():
    train_table("golf.csv")
    Path("golf.csv").rename("moved.csv")
    assert "--data" in run_command("edit --node 1 --split Viento", exit_code=1).stderr
    write_file(Path("moved.csv").read_text() + "nublado,fría,alta,débil,no\n", "golf.csv")
    assert "has changed" in run_command("edit --node 1 --split Viento", exit_code=1).stderr
    run_command("edit --node 1 --split Viento --data moved.csv")
    assert read_model_json()["nodes"][1]["attribute"] == "Viento"


@pytest.mark.parametrize(
    ("options", "exit_code"),
    [
        ("--node 0", 2),
        ("--node 99 --leaf", 2),
        ("--node 0 --class añeja", 2),
        ("--node 1 --class x", 2),
        ("--node 0 --at soon", 2),
        ("--node 0 --at 999", 1),
    ],
)
def test_rejected_edit_leaves_model_unchanged(options, exit_code):
    train_table("manzanas.csv")
    before = read_model_json()
    assert run_command(f"edit {options}", exit_code=exit_code).stderr.startswith("error: ")
    assert read_model_json() == before


def test_ambiguous_thousands_separator_in_threshold_is_rejected():
    train_table("x;y / 0,5;a / 1.100,5;a / 2.000,5;b")
    assert "thousands" in run_command("edit --node 0 --at 1.500", exit_code=2).stderr
    for argument, threshold in ("1.500,0", 1500), ("1.5", 1.5), ("1,250", 1.25):
        run_command("edit --node 0 --at", argument)
        assert read_model_json()["nodes"][0]["threshold"] == threshold


def test_manual_split_shows_missing_value_branch():
    train_table("x,k,y / 1,a,p / 2,a,p / 3,b,q / ,b,q / 4,a,p")
    assert "x > 1.5 (or missing)" in run_command("edit --node 0 --split x --at 1.5").stdout
    assert "missing" not in run_command("edit --node 0 --split k --at a").stdout


def write_separable_table():
    return write_columns({"x": range(100), "y": ["a"] * 70 + ["a", "a", "b"] * 10})


def test_leaf_class_is_recomputed_with_class_weights():
    train_table(write_separable_table(), "--class-weight balanced --max-depth 1")
    assert [node["class"] for node in read_model_json()["nodes"][1:]] == ["a", "b"]
    run_command("edit --node 0 --at 97.5")
    run_command("edit --node 0 --at 0.5")
    assert all(node["class"] in node["counts"] for node in read_model_json()["nodes"])


@pytest.mark.parametrize("edit_json", [False, True])
def test_manual_class_is_kept_after_threshold_edit(edit_json):
    train_table("x,y / 1,a / 2,a / 3,a / 4,b / 5,b / 6,b")
    if edit_json:
        run_shell("""sed -i.bak 's/"id": 1, "class": "a"/"id": 1, "class": "b"/' tree.json""")
    else:
        run_command("edit --node 1 --class b")
    run_command("edit --node 0 --at 2.5")
    assert read_model_json()["nodes"][1] == {
        "id": 1,
        "class": "b",
        "counts": {"a": 2},
        "class_chosen_by": "edit",
    }


def edit_threshold_in_json():
    train_table("manzanas.csv")
    run_shell("""sed -i.bak 's/"threshold": [0-9.]*/"threshold": 3/' tree.json""")


def test_counts_are_recomputed_after_manual_threshold_edit():
    edit_threshold_in_json()
    report = run_command("report --json").json
    assert run_command("show --json").json["training_accuracy"] == report["accuracy"] < 0.5
    probability = float(run_command("predict manzanas.csv --proba").rows[0]["p_añeja"])
    assert probability == pytest.approx(report["per_class"]["añeja"]["precision"], abs=0.01)


def test_counts_are_omitted_after_manual_threshold_edit_without_training_table():
    edit_threshold_in_json()
    Path("manzanas.csv").rename("other.csv")
    result = run_command("show")
    assert "días ≤ 3 → no añeja\n" in result.stdout
    assert "rows" not in result.stdout + run_command("show --rules").stdout
    assert "edited by hand" in result.stderr
    assert run_command("show --json").json["training_accuracy"] is None
    assert run_command("report other.csv --json").json["brier"] is None
    assert "probabilities need" in run_command("predict other.csv --proba", exit_code=1).stderr
    run_command("edit --node 1 --leaf --class añeja")
    Path("other.csv").rename("manzanas.csv")
    assert run_command("show --json").json["rows"] == 2000


def test_one_level_is_the_threshold_of_an_ordinal_attribute():
    train_table("size,y / low,a / low,a / medium,b / medium,b / high,a / high,a")
    run_command("edit --node 0 --split size --at medium")
    assert read_model_json()["nodes"][0]["branches"][0]["values"] == ["low", "medium"]
