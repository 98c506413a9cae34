import json
import shutil
from pathlib import Path

import pytest

from tests.support import (
    ROOT,
    predict_classes,
    read_model_json,
    read_rows,
    run_command,
    train_table,
    write_file,
)

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"


def edit_model_json(modify_document):
    document = read_model_json()
    modify_document(document["nodes"], document)
    Path("tree.json").write_text("\ufeff" + json.dumps(document, indent=4), encoding="utf-8")


@pytest.mark.parametrize("with_training_table", [False, True])
@pytest.mark.parametrize("name", ["mixed", "id3", "cart", "aim", "edited", "question-mark"])
def test_format_1_model_loads_with_same_predictions(name, with_training_table):
    """Release 1.0.0 wrote these fixtures from synthetic tables. Never regenerate them."""
    shutil.copy(FIXTURES / f"{name}.json", "tree.json")
    if with_training_table:
        shutil.copy(FIXTURES / "training.csv", ".")
    rows_path = FIXTURES / ("mixed-rows.csv" if name == "mixed" else "rows.csv")
    assert run_command("predict --proba", rows_path).rows == read_rows(
        FIXTURES / f"{name}-predictions.csv"
    )
    summary = run_command("show --json").json
    assert (summary["edited"], summary["nodes"]) == (name == "edited", read_model_json()["nodes"])
    assert summary["gains"] == read_model_json()["gains"]


def test_model_file_has_one_node_per_line_and_relative_data_path():
    Path("models").mkdir()
    run_command("train golf.csv -o models/golf.json")
    lines = Path("models/golf.json").read_text().splitlines()
    assert sum(line.startswith('    {"id": ') for line in lines) == 8
    assert read_model_json("models/golf.json")["data"]["path"] == "../golf.csv"
    assert run_command("cv -m models/golf.json --json").json["data"] == "golf.csv"


@pytest.mark.parametrize(
    ("modify_document", "message"),
    [
        (
            lambda nodes, _: nodes[1]["branches"][0].update(node=0),
            "node 1: a branch leads to node 0, which is already",
        ),
        (lambda nodes, _: nodes.pop(), "node 0: a branch leads to node 7, which is missing"),
        (
            lambda nodes, _: nodes[4].update(attribute="Vient"),
            'node 4: "Vient" is not among the attributes. Did you mean "Viento"?',
        ),
        (
            lambda nodes, _: nodes[2].update({"class": "nunca"}),
            'node 2: "nunca" is not among the classes',
        ),
        (
            lambda nodes, _: nodes[1]["branches"][0].update(values=["normal"]),
            'node 1: "normal" is listed twice',
        ),
        (lambda nodes, _: nodes[1].update(threshold=3), 'node 1: "Humedad" is categorical'),
        (lambda nodes, _: nodes[3].update(counts={"si": "2"}), "nodes[3].counts"),
        (lambda nodes, _: nodes[3].update(clase="si"), "nodes[3]"),
        (lambda _, document: document.update(format=3, nodes=None), "has format 3"),
    ],
)
def test_invalid_model_error_has_location(modify_document, message):
    train_table("golf.csv")
    edit_model_json(modify_document)
    assert message in run_command("predict golf.csv", exit_code=1).stderr


def test_truncated_model_and_non_model_file_are_reported():
    train_table("golf.csv")
    write_file(b"\n".join(Path("tree.json").read_bytes().splitlines()[:20]), "tree.json")
    assert "line 20: the file is truncated" in run_command("show", exit_code=1).stderr
    assert "not a treecli model" in run_command("show -m golf.csv", exit_code=1).stderr


def test_valid_manual_edits_are_applied_and_protected():
    train_table("golf.csv")

    def modify_document(nodes, _):
        del nodes[1]["attribute"], nodes[1]["branches"]
        nodes[7]["class"] = "no"

    edit_model_json(modify_document)
    assert predict_classes("Día,Viento / Soleado,débil / nublado,débil / lluvioso,débil") == [
        "no",
        "no",
        "si",
    ]
    assert [node["id"] for node in run_command("show --json").json["nodes"]] == list(range(6))
    assert run_command("show --node 2 --gains --json").json["gains"][0]["chosen"] == "Viento"
    assert "edited" in run_command("train golf.csv", exit_code=1).stderr
    assert train_table("golf.csv")["leaves"] == 5


def test_reformatting_model_is_not_an_edit():
    train_table("manzanas.csv")
    edit_model_json(lambda nodes, document: None)
    assert not run_command("show --json").json["edited"]


@pytest.mark.parametrize(
    "command",
    [
        "train golf.csv -o clientes.csv",
        "cv golf.csv --save tree.json",
        "predict golf.csv -o other.json",
        "export --format sql -o golf.csv",
    ],
)
def test_file_of_other_type_is_overwritten_only_with_force(command):
    train_table("golf.csv")
    shutil.copy("tree.json", "other.json")
    output_path = Path(command.split()[-1])
    before = output_path.read_bytes()
    assert "--force" in run_command(command, exit_code=1).stderr
    assert output_path.read_bytes() == before
    run_command(f"{command} --force")
    assert output_path.read_bytes() != before


def test_format_1_model_keeps_categories_and_manual_class_when_edited():
    shutil.copy(FIXTURES / "edited.json", "tree.json")
    shutil.copy(FIXTURES / "training.csv", ".")
    run_command("edit --node 1 --at 50")
    assert read_model_json()["format"] == 2
    assert predict_classes("region,age,income / ?,45,1 / ?,60,1") == ["stay", "leave"]


def test_utf16_model_is_loaded_and_protected():
    train_table("golf.csv")
    expected = predict_classes("golf.csv")
    write_file(Path("tree.json").read_text().encode("utf-16"), "tree.json")
    assert predict_classes("golf.csv") == expected
    shutil.copy("tree.json", "copy.json")
    assert "is a model" in run_command("export --format sql -o copy.json", exit_code=1).stderr
