"""Engines that score rows of text with tree.json or with one of its exports."""

import os
import re
import runpy
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache

import pytest

from tests.support import read_model_json, run_command, write_columns
from treecli.io.cells import clean_cell

# An error counts as a rejected cell only if it has one of the export's own messages.
REJECTION_MESSAGE = re.compile(
    "not a bare number: |not an ISO date: |not a time of day: |percentage|year-day-month"
)
DOUBLE, TEXT = "DOUBLE PRECISION", "TEXT"


class RejectedCellError(Exception):
    """An engine rejected a cell."""


@contextmanager
def translate_rejection():
    try:
        yield
    except Exception as error:
        if REJECTION_MESSAGE.search(str(error)):
            raise RejectedCellError(str(error)) from error
        raise


def run_predict(table="new.csv", options=""):
    """Return the rows that `predict` writes, without the escapes of spreadsheet formulas."""
    result = run_command(f"predict {table} {options}", exit_code=None)
    if result.exit_code == 1 and " line " in result.stderr:
        raise RejectedCellError(result.stderr)
    assert result.exit_code == 0, result.stderr
    return [row | {"prediction": clean_cell(row["prediction"])} for row in result.rows]


def get_predict_classes(table="new.csv"):
    return [row["prediction"] for row in run_predict(table)]


def get_predict_probabilities(table="new.csv"):
    class_count = len(read_model_json()["classes"])
    rows = run_predict(table, "--proba")
    return [
        [float(cell.replace(",", ".")) for cell in [*row.values()][-class_count:]] for row in rows
    ]


def convert_rows(rows, typed):
    """Return the rows and their SQL types. If `typed`, numbers are doubles and "" is `None`."""
    numeric = {
        a["name"] for a in read_model_json()["attributes"] if typed and a["kind"] == "numeric"
    }

    def convert_cell(name, cell):
        if name in numeric:
            return None if cell in ("", "NA", "?") else float(cell)
        return cell or None if typed else cell

    converted = [{name: convert_cell(name, cell) for name, cell in row.items()} for row in rows]
    return converted, {name: DOUBLE if name in numeric else TEXT for name in rows[0]}


@dataclass(frozen=True)
class PredictCommand:
    family = "predict"
    context: str | None = None

    def predict_classes(self, rows, typed=False):
        cells = [self.context] * 20 if self.context else []
        cells += [row["x"] for row in rows]
        table = write_columns({"x": cells, "index": range(len(cells))}, "new.csv")
        return get_predict_classes(table)[-len(rows) :]


class SqlEngine:
    family: str
    placeholder = "?"

    def open_connection(self):
        raise NotImplementedError

    def execute_query(self, query, rows, types):
        """Return the column names and the rows of `query` over the table "new rows"."""
        definitions = ", ".join(f'"{n.replace('"', '""')}" {type_}' for n, type_ in types.items())
        placeholders = ", ".join([self.placeholder] * len(types))
        with self.open_connection() as connection:
            cursor = connection.cursor()
            cursor.execute(f'CREATE TEMPORARY TABLE "new rows" ({definitions})')
            cursor.executemany(
                f'INSERT INTO "new rows" VALUES ({placeholders})', [[*row.values()] for row in rows]
            )
            results = cursor.execute(query).fetchall()
            return [column[0] for column in cursor.description], results

    def select_added_columns(self, rows, types, options=""):
        """Return a dict of the columns that the export adds, for each row."""
        query = run_command(
            f"export --format sql --dialect {self.family} --table 'new rows' {options}"
        ).stdout
        indexed_rows = [{"row_index": index} | row for index, row in enumerate(rows)]
        types = {"row_index": "INTEGER"} | types
        with translate_rejection():
            names, results = self.execute_query(query, indexed_rows, types)
        assert names[: len(types)] == [*types]
        assert len({name.lower() for name in names}) == len(names)
        results = sorted(results, key=lambda result: result[0])
        return [dict([*zip(names, result, strict=True)][len(types) :]) for result in results]

    def predict_classes(self, rows, typed=False):
        results = self.select_added_columns(*convert_rows(rows, typed))
        assert [*results[0]] == ["prediction"]
        return [result["prediction"] for result in results]

    def predict_probabilities(self, rows):
        """Return each row's class, its list of probabilities, and its node id."""
        results = self.select_added_columns(*convert_rows(rows, typed=False), "--proba")
        names = [f"p_{cls}" for cls in read_model_json()["classes"]]
        assert [*results[0]] == ["prediction", *names, "leaf"]
        return [(r["prediction"], [r[name] for name in names], r["leaf"]) for r in results]


class SqliteEngine(SqlEngine):
    family = "sqlite"

    def open_connection(self):
        return closing(sqlite3.connect(":memory:"))


class DuckDbEngine(SqlEngine):
    family = "duckdb"

    def open_connection(self):
        import duckdb

        return duckdb.connect()


@dataclass(frozen=True)
class PostgresqlEngine(SqlEngine):
    """A connection to the database that scripts/with_engines.sh names after its encoding."""

    family = "postgresql"
    placeholder = "%s"
    encoding: str = "utf8"
    settings: dict[str, str] = field(default_factory=dict)

    def open_connection(self):
        import psycopg

        connection = psycopg.connect(
            os.environ["TREECLI_TEST_POSTGRES"], dbname=self.encoding, client_encoding="UTF8"
        )
        for name, value in self.settings.items():
            connection.execute("SELECT set_config(%s, %s, false)", [name, value])
        return connection


@cache
def get_spark_session():
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.sql.shuffle.partitions": "1",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    return session


@dataclass(frozen=True)
class SparkEngine(SqlEngine):
    family = "spark"
    is_ansi: bool = True

    def execute_query(self, query, rows, types):
        import pyarrow as pa

        session = get_spark_session()
        session.conf.set("spark.sql.ansi.enabled", self.is_ansi)
        arrow_types = {"INTEGER": pa.int64(), DOUBLE: pa.float64(), TEXT: pa.string(),
                       "DATE": pa.date32(), "TIME": pa.time64("us"),
                       "TIMESTAMP": pa.timestamp("us")}  # fmt: skip
        schema = pa.schema([(name, arrow_types[type_]) for name, type_ in types.items()])
        frame = session.createDataFrame(pa.Table.from_pylist(rows, schema))
        frame.createOrReplaceTempView("`new rows`")
        result = session.sql(query)
        return result.columns, result.collect()


class PythonEngine:
    family = "python"

    def load_module(self):
        run_command("export -o exported.py")
        return runpy.run_path("exported.py")

    def predict_classes(self, rows, typed=False):
        predict = self.load_module()["predict"]
        try:
            return [predict(row) for row in convert_rows(rows, typed)[0]]
        except ValueError as error:
            raise RejectedCellError(str(error)) from error

    def predict_probabilities(self, rows):
        module = self.load_module()
        assert [*module["predict_proba"](rows[0])] == read_model_json()["classes"]
        return [(module["predict"](r), [*module["predict_proba"](r).values()], None) for r in rows]


class JpmmlEngine:
    family = "pmml"

    def evaluate_rows(self, rows):
        from jpmml_evaluator import make_evaluator

        run_command("export -o exported.pmml")
        evaluator = make_evaluator("exported.pmml").verify()
        with translate_rejection():
            return [evaluator.evaluate(row) for row in rows]

    def predict_classes(self, rows, typed=False):
        target = read_model_json()["target"]
        return [result[target] for result in self.evaluate_rows(convert_rows(rows, typed)[0])]

    def predict_probabilities(self, rows):
        target, classes = read_model_json()["target"], read_model_json()["classes"]
        return [
            (result[target], [result[f"p_{cls}"] for cls in classes], int(result["leaf"]))
            for result in self.evaluate_rows(rows)
        ]


def mark_external(engine, name):
    return pytest.param(engine, id=name, marks=pytest.mark.engines)


SQLITE = pytest.param(SqliteEngine(), id="sqlite")
DUCKDB = pytest.param(DuckDbEngine(), id="duckdb")
PYTHON = pytest.param(PythonEngine(), id="python")
POSTGRESQL = mark_external(PostgresqlEngine(), "postgresql")
SPARK = mark_external(SparkEngine(), "spark")
JPMML = mark_external(JpmmlEngine(), "jpmml")
SQL_ENGINES = [SQLITE, DUCKDB, POSTGRESQL, SPARK]
ENGINES = [*SQL_ENGINES, PYTHON, JPMML]

_LEGACY_SETTINGS = {"DateStyle": "SQL, DMY", "standard_conforming_strings": "off"}
POSTGRESQL_VARIANTS = [
    mark_external(PostgresqlEngine(encoding, _LEGACY_SETTINGS), f"postgresql-{encoding}")
    for encoding in ("win1252", "latin1")
]
SPARK_WITHOUT_ANSI = mark_external(SparkEngine(is_ansi=False), "spark-no-ansi")
