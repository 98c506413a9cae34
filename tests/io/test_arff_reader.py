import pytest

from tests.support import run_command, write_file

HEADER = """% A synthetic table
@Relation 'the weather'

@ATTRIBUTE 'wind speed'\tREAL % km/h
@attribute level{1, 2,'3'}
@attribute seen date "dd/MM/yyyy 'at' HH:mm"
@attribute note string
@attribute play {yes,no}
@data
"""


def test_dense_and_sparse_rows():
    body = r"""1.5, 1, '04/01/2027 at 09:30', 'it\'s 5%, {ok}', yes % a comment
% a comment
?,'3',?,"a b",no,{1}
{1 2, 2 ?, 3 c, 4 no}
{0 7, 2 ?, 3 c}"""
    path = write_file(HEADER + body, "t.arff")
    assert run_command("train --json", path).json["attributes"] == {
        "wind speed": "numeric",
        "level": "categorical",
        "seen": "date",
        "note": "categorical",
    }
    assert [list(row.values())[:-1] for row in run_command("predict", path).rows] == [
        ["1.5", "1", "2027-01-04 09:30:00", "it's 5%, {ok}", "yes"],
        ["", "3", "", "a b", "no"],
        ["0", "2", "", "c", "no"],
        ["7", "1", "", "c", "yes"],
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("x,1,?,a,yes", '"x" does not fit the @attribute declaration of "wind speed"'),
        ("1,4,?,a,yes", '"4" does not fit the @attribute declaration of "level"'),
        ("1,1,2027,a,yes", '"2027" does not fit'),
        ("1,1,?,a", "the number of values is 4"),
        ("1,1,?,'a,yes", "a quote opens here"),
        ("{5 1}", "a sparse row needs"),
        ("1,1,?,a,yes,{2}", 'this row has the weight "2"'),
    ],
)
def test_invalid_row_names_line(row, expected):
    result = run_command("train", write_file(HEADER + row, "t.arff"), exit_code=1)
    assert f"t.arff, line 10: {expected}" in result.stderr
