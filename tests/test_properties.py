import csv
import gzip
import io
import random
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import (
    GOLF,
    predict_classes,
    read_dataset,
    run_command,
    train_table,
    write_columns,
    write_file,
)
from treecli.options import Hyperparameters
from treecli.training.trainer import train_tree
from treecli.tree.predictor import TreePredictor

ROW_STRATEGY = st.tuples(
    st.none() | st.integers(-(10**6), 10**6).map(lambda cents: cents / 100),
    st.sampled_from(["", "año", "a;b", "a,b", 'say "x"', "dos\nlíneas", "€|"]),
    st.integers(0, 4),
    st.sampled_from(["sí", "no", "quizá"]),
)
TABLE_STRATEGY = st.lists(ROW_STRATEGY, min_size=4, max_size=70)
COLUMN_NAMES = ["importe", "categoría", "nivel", "clase"]
ALGORITHMS = st.sampled_from(["auto", "id3", "cart"])


def write_table(rows, order=range(4)):
    return write_columns({COLUMN_NAMES[index]: [row[index] for row in rows] for index in order})


@given(
    TABLE_STRATEGY,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([(".", ""), (",", ""), (".", ","), (",", ".")]),
    st.booleans(),
)
def test_tree_is_independent_of_csv_dialect(
    rows, separator, encoding, newline, quoting, number_separators, is_compressed
):
    expected_nodes = train_table(write_table(rows))["nodes"]
    translation, text = (
        str.maketrans({".": number_separators[0], ",": number_separators[1]}),
        io.StringIO(),
    )
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows(
        [
            COLUMN_NAMES,
            *(
                ["" if n is None else f"{n:,.2f}".translate(translation), *rest]
                for n, *rest in rows
            ),
        ]
    )
    content = text.getvalue().encode(encoding)
    assert (
        train_table(gzip.compress(content) if is_compressed else content)["nodes"] == expected_nodes
    )


@settings(max_examples=30)
@given(TABLE_STRATEGY, st.permutations(range(4)), st.integers(), ALGORITHMS)
def test_results_are_independent_of_row_and_column_order(rows, order, seed, algorithm):
    def train_and_evaluate(table):
        options = f"-t clase --algorithm {algorithm}"
        summary, report = (
            train_table(table, options),
            run_command(f"cv {table} -k 3 --json {options}").json,
        )
        return summary["nodes"], summary["gains"], report["confusion"], report["folds"]

    expected = train_and_evaluate(write_table(rows))
    assert (
        train_and_evaluate(write_table(random.Random(seed).sample(rows, len(rows)), order))
        == expected
    )


@given(TABLE_STRATEGY, ALGORITHMS)
def test_predictions_are_unchanged_after_save_and_load(rows, algorithm):
    dataset = read_dataset(write_table(rows))
    hyperparameters = Hyperparameters(algorithm, prune=False)
    tree = train_tree(dataset, hyperparameters).tree
    train_table("t.csv", f"--algorithm {algorithm} --no-prune")
    assert predict_classes("t.csv") == [
        tree.nodes[node_id].class_name
        for node_id in TreePredictor.from_tree(tree).route_dataset(dataset)
    ]


REPLACEMENT_BYTES = [
    b"",
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"-",
    b"0",
    b"9",
    b".",
    b"/",
    b"e999",
    b"null",
    b"[",
    b"}",
]
MUTATIONS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 6),
        st.sampled_from(REPLACEMENT_BYTES) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=4,
)
MIXED_TYPE_TABLE = (
    b'x,when,kind,y\n1.5,2027-01-04,a,p\n"2,000.5",25/01/2027 10:30,b,q\n'
    b",2027-03-01,,p\n-7,,a,q\n3,2027-02-02,b,p\n"
)


def apply_mutations(content, mutations):
    for fraction, length, replacement in mutations:
        index = int(fraction * len(content))
        content = content[:index] + replacement + content[index + length :]
    return content


def assert_no_crash(command):
    result = run_command(command, exit_code=None)
    assert result.exit_code == 0 or (result.exit_code in (1, 2) and "error: " in result.stderr)


@settings(max_examples=80)
@given(st.sampled_from([GOLF.encode(), MIXED_TYPE_TABLE]), MUTATIONS)
def test_mutated_table_does_not_crash(content, mutations):
    train_table(content)
    write_file(apply_mutations(content, mutations), "bad.csv")
    for command in (
        "predict bad.csv --explain",
        "report bad.csv",
        "cv bad.csv -k 2",
        "train bad.csv",
    ):
        assert_no_crash(command)


@settings(max_examples=80)
@given(st.sampled_from([GOLF.encode(), MIXED_TYPE_TABLE]), MUTATIONS)
def test_mutated_model_does_not_crash(content, mutations):
    train_table(content)
    write_file(apply_mutations(Path("tree.json").read_bytes(), mutations), "tree.json")
    for command in (
        "show --gains --rules",
        "predict t.csv --proba",
        "export --format sql",
        "cv -k 2",
        "edit --node 0 --leaf",
    ):
        assert_no_crash(command)
