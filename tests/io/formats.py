"""Writers of one table in every format. Cells are Python values, and `None` is missing."""

import csv
import gzip
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt


def write_csv(rows, name="t.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def write_xlsx(rows, name="t.xlsx", **other_sheets):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Datos"
    for row in rows:
        workbook.active.append(row)
    for title, other_rows in other_sheets.items():
        sheet = workbook.create_sheet(title)
        for row in other_rows:
            sheet.append(row)
    workbook.save(name)
    return name


def write_xls(rows, name="t.xls"):
    workbook = xlwt.Workbook()
    sheet, date_style = workbook.add_sheet("Datos"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *[date_style] * isinstance(cell, date))
    workbook.save(name)
    return name


def write_ods(rows, name="t.ods"):
    pd.DataFrame(rows, dtype=object).to_excel(name, header=False, index=False, engine="odf")
    return name


def write_parquet(rows, name="t.parquet"):
    columns = dict(zip(rows[0], map(list, zip(*rows[1:], strict=True)), strict=True))
    pq.write_table(pa.table(columns), name, row_group_size=7)
    return name


def write_arff(rows, name="t.arff"):
    def quote(cell):
        escaped = str(cell).replace("'", "\\'").replace("\n", "\\n")
        return "?" if cell is None else f"'{escaped}'" if isinstance(cell, str | date) else escaped

    lines = ["% A synthetic table", "@RELATION t"]
    for header, *cells in zip(*rows, strict=True):
        values = sorted({cell for cell in cells if cell is not None})
        kind = "numeric"
        if values and isinstance(values[0], date):
            kind = "date 'yyyy-MM-dd" + " HH:mm:ss" * isinstance(values[0], datetime) + "'"
        elif values and isinstance(values[0], str | bool):
            kind = "{" + ", ".join(map(quote, values)) + "}"
        lines.append(f"@attribute {quote(header)} {kind}")
    lines += ["@data", *(",".join(map(quote, row)) for row in rows[1:])]
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def write_gzipped_parquet(rows):
    Path("t.parquet.gz").write_bytes(gzip.compress(Path(write_parquet(rows)).read_bytes()))
    return "t.parquet.gz"


def write_parts(rows):
    """Write three files in different formats, the second with its columns reversed."""
    header, body = rows[0], rows[1:]
    write_csv([header, *body[::3]], "part1.csv")
    write_parquet([row[::-1] for row in [header, *body[1::3]]], "part2.parquet")
    write_xlsx([header, *body[2::3]], "part3.xlsx")
    return "part*"


WRITERS = {
    "csv": write_csv,
    "xlsx": write_xlsx,
    "xls": write_xls,
    "ods": write_ods,
    "parquet": write_parquet,
    "parquet.gz": write_gzipped_parquet,
    "arff": write_arff,
    "parts": write_parts,
}


def generate_rows(row_count=90):
    """Return a synthetic table, with its header, whose class depends on every attribute."""
    rows = [["importe", "visitas", "región", "alta", "activo", "clase"]]
    for index in range(row_count):
        cells = [
            None if index % 11 == 0 else (index * 37 % 100 * 10 + 1001) / 1000,
            index * 7 % 5,
            ["norte", "sur, este", "l'oest", None][index * 5 % 13 % 4],
            date(2026, 1 + index * 5 % 12, 1 + index % 9),
            index % 7 < 3,
        ]
        score = ((cells[0] or 0) > 1.5) + (cells[1] > 2) + (cells[2] == "norte") + cells[4]
        rows.append([*cells, "sí" if score + (cells[3].month > 6) > 2 else "no"])
    return rows
