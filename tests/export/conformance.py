"""The conformance table: cells, and the result that `predict` and every export must give."""

from dataclasses import dataclass
from itertools import product

from tests.support import train_table, write_columns

ERROR = None
SQL = frozenset({"sqlite", "duckdb", "postgresql", "spark"})
SQL_AND_PMML = SQL | {"pmml"}


@dataclass(frozen=True)
class Cell:
    """A cell of the column `x`.

    Attributes:
        expected: Its class or value, or ERROR if every engine must reject it.
        rejected_by: The engines that cannot parse it, and so must fail.
    """

    text: str
    expected: str | float | None
    rejected_by: frozenset[str] = frozenset()

    def get_expected(self, engine_family):
        return ERROR if engine_family in self.rejected_by else self.expected


@dataclass(frozen=True)
class Scenario:
    """A model of one attribute, and the cells to score with it.

    Attributes:
        training: The class or value of each training cell.
        context: A cell in the training format. `predict` infers a format from a whole file, so it
            gets each cell after several of these.
    """

    name: str
    training: dict[str, str] | dict[str, float]
    cells: list[Cell]
    options: str = ""
    context: str | None = None

    def train_model(self):
        columns = {"x": [*self.training] * 4, "y": [*self.training.values()] * 4}
        train_table(write_columns(columns), f"--algorithm id3 {self.options}")


def expect_result(expected, *texts, rejected_by=frozenset()):
    return [Cell(text, expected, frozenset(rejected_by)) for text in texts]


MISSING = ["", " ", "?", "NA", "nUlL", "N/a", "-", "—", ".", "\\N", "<NA>", "NaN", "nat", "#N/A",
           "#DIV/0!", "#¡VALOR!", "#SPILL!", "####", "n.d."]  # fmt: skip
ACCENT_PAIRS = [
    (f"M{accented}{first}{second}", f"M{plain}{first}{second}")
    for (accented, plain), first, second in product(
        zip("áéíóú", "aeiou", strict=True), "lmnrst", "abcd"
    )
]
LETTERS = ["Abcdefghijklm", "Nopqrstuvwxyz", "Αβγδεζηθικλμ", "Абвгдежзиклмнопрстуфхцчшщ"]

SCENARIOS = [
    Scenario(
        "decimal_point",
        {"-20.5": "negative", "-1": "negative", "1": "low", "9": "low", "11": "mid", "99.5": "mid",
         "1,100.25": "high", "": "absent"},
        [
            *expect_result("low", "7", "+7", "7.", "007", ".7e1", "70E-1", "10"),
            *expect_result("low", " 7\xa0", "\u200b7\t"),
            *expect_result("mid", "10.000000000000002", "70", "7e1"),
            *expect_result("high", "1,200", "1,234,567.5", "1e300", "9007199254740993"),
            *expect_result("high", "inf", "Infinity"),
            *expect_result("negative", "-7", "-1,200", "-INF", "-1e3"),
            *expect_result("negative", "7-", "(7)", "−7", rejected_by=SQL_AND_PMML),
            *expect_result("negative", "$-7", "-$7", "(1,200.5 €)", rejected_by=SQL_AND_PMML),
            *expect_result("high", "1 200", "$1,200", rejected_by=SQL_AND_PMML),
            *expect_result("absent", *MISSING),
            *expect_result(
                ERROR, "10-20", "2027-01-04", "1.234.567", "E", "+", "e5", "1e", "1e+", "--7",
                "1.2.3", "30d", "70F", "abc", "12k", "#12", "#", "0x10", "1_000", "true", "٧",
                "7 7", "7,50", "1,23,456", "0,125", "$5%", "(7", "1e2.5", "7+",
            ),
        ],
        "--missing n.d.",
        context="1,100.25",
    ),
    Scenario(
        "decimal_comma",
        {"1,5": "low", "100,5": "low", "2.000,5": "high", "3.000,5": "high"},
        [
            *expect_result("low", "1,5", "2,500", "-2.500", ",5", "7"),
            *expect_result("high", "2.500", "2.000,5", "1.234.567", "+2.500", "2,5e3", "2500"),
            *expect_result("high", "1.900,25 €", "2 500", rejected_by=SQL_AND_PMML),
            *expect_result(ERROR, "1.2,5", "1,2,3", "1,234.5", "12.34.567", "2.000,5.1", ","),
        ],
        context="2.000,5",
    ),
    Scenario(
        "currency",
        {"-5 €": "low", "5 €": "low", "900 €": "high"},
        [
            *expect_result("high", "900"),
            *expect_result("high", "900 €", "€900", rejected_by=SQL_AND_PMML),
            *expect_result("low", "€ -", "- €", rejected_by=SQL_AND_PMML),
            *expect_result(ERROR, "¥900", "$5", "5%"),
        ],
    ),
    Scenario(
        "percentage",
        {"5%": "low", "80%": "high"},
        [
            *expect_result("high", "80"),
            *expect_result("low", "0", "1"),
            *expect_result("low", "0.8%", "5 %", rejected_by=SQL),
            *expect_result(ERROR, "0.8", "$80"),
        ],
    ),
    Scenario(
        "fraction",
        {"0.05": "low", "0.8": "high"},
        [*expect_result("high", "0.8", "2"), *expect_result(ERROR, "80%")],
    ),
    Scenario(
        "day_first",
        {"14/01/2027 08:00": "early", "14/02/2027 11:00": "early", "14/02/2027 13:00": "late",
         "25/12/2027 08:00": "late", "": "absent"},
        [
            *expect_result(
                "early", "2027-02-14", "2027-02-14 9:05", "2027-02-14T09:05:00", "0001-01-01",
                "2027-02-14 11:59:59.9999", "2024-02-29", "2000-02-29", "2027-02-14T11:00Z",
            ),
            *expect_result("late", "2027-02-14 12:00", "2027-02-14 12:00:00.000", "9999-12-31"),
            *expect_result("early", "2027-02-14 13:00:00.5+02:00", rejected_by={"pmml"}),
            *expect_result("late", "2027-02-14T11:45-00:30", rejected_by={"pmml"}),
            *expect_result(
                "early", "25/06/2026", "02/01/2027", "1/2/27 9:30", "4 de sept. de 1990",
                "Feb 3, 2027", "2027/1/4", "2027-02-14 12:30 AM", rejected_by=SQL_AND_PMML,
            ),
            *expect_result("late", "2027-02-14 01:30 PM", "01.03.2027", rejected_by=SQL_AND_PMML),
            *expect_result("absent", "", "NaT", "#N/A"),
            *expect_result(
                ERROR, "2027-02-30", "2026-02-31", "2027-02-29", "1900-02-29", "2027-04-31",
                "2027-99-99", "0000-01-01", "20270220", "2027", "2027-02", "08:30",
                "today", "now", "infinity", "#12",
                "2027-02-14 24:00", "2027-02-14 10:61", "2027-02-14 junk", "2027-02-14 10:00 BC",
                "31/02/2027", "05/13/2027",
            ),
        ],
        context="25/12/2027",
    ),
    Scenario(
        "month_first",
        {"01/14/2027": "early", "06/25/2027": "late"},
        [
            *expect_result("early", "2027-01-06"),
            *expect_result("early", "01/06/2027", rejected_by=SQL_AND_PMML),
            *expect_result(ERROR, "25/06/2027"),
        ],
        context="06/25/2027",
    ),
    Scenario(
        "date_format",
        {"27.01.14": "early", "27.06.25": "late"},
        [
            *expect_result("late", "2027-06-01"),
            *expect_result("late", "27.06.01", "27.06.01 10:30", rejected_by=SQL_AND_PMML),
            *expect_result(ERROR, "27.02.30", "today"),
        ],
        "--date-format %y.%m.%d",
    ),
    Scenario(
        "microseconds",
        {"2027-01-04 10:00:00.000100": "early", "2027-01-04 10:00:00.000300": "late"},
        [
            *expect_result("early", "2027-01-04 10:00:00.00015", "2027-01-04 09:59:59.9"),
            *expect_result("late", "2027-01-04 10:00:00.00025", "2027-01-04 10:00:01"),
        ],
    ),
    Scenario(
        "time_of_day",
        {"00:15": "night", "0:45": "early", "8:15": "early", "08:45:00": "morning",
         "11:30 AM": "morning", "12:30": "noon", "7:45 p. m.": "noon", "20:15": "late",
         "": "absent"},
        [
            *expect_result("night", "00:00", "0:29:59", "12:00 AM", "12:29 a.m.", "0:10 am"),
            *expect_result("early", "00:30", "12:30 AM", "06:35", " 8:15\xa0", "08:29:59.9999999"),
            *expect_result("morning", "08:30", "8:30:00", "08:30:00.000", "8:30am", "11:59 A. M."),
            *expect_result("noon", "12:00", "12:00 PM", "12:59:59.5 pm", "1:00 PM", "07:59 P.M"),
            *expect_result(
                "late", "20:00", "8:00 PM", "8:15 p. m.", "8:15\u202fPM", "8:15\xa0p.\xa0m.",
                "8:15\u202fp.\u202fm.", "11:59:59.999999 pm", "23:59:59.9999999",
            ),
            *expect_result("absent", *MISSING, "23:23"),
            *expect_result(
                ERROR, "24:00", "25:30", "8:60", "8:15:60", "3:1", "8:150", "008:15", "8", "0815",
                "8.15", "8:15:", "8:15.5", "8:15:30.", "8:15:30.1.2", "8:15:3", "8:15:30:10",
                "13:00 PM", "8 PM", "8:15 p", "8:15  PM", "8:15 xm", "8:15.pm", "8:15 pm pm",
                "-8:15", "08:15Z", "08:15+02:00", "2027-01-04", "1970-01-01 08:15", "noon",
            ),
        ],
        "--missing n.d. --missing 23:23 --date-format %Y-%d-%m",
    ),
    Scenario(
        "time_fraction",
        {"00:01:15.1": "early", "00:01:15.100001": "mid", "20:00:00.2": "mid",
         "20:00:00.4": "late"},
        [
            *expect_result("early", "0:01:15.1", "00:01:15.1000009", "12:01:15.1 AM"),
            *expect_result("mid", "00:01:15.100001", "8:00:00.29 p.m.", "8:00 p.m."),
            *expect_result("late", "20:00:00.3", "8:00:00.300 p. m.", "20:00:01"),
        ],
    ),
    Scenario(
        "year_month",
        {"2026-11": "early", "2027-01": "early", "2027-05": "late", "2028-01": "late",
         "": "absent"},
        [
            *expect_result("early", "2027-02", "0001-01", "2010-11", "2027-02-28 23:59:59"),
            *expect_result("late", "2027-03", " 2027-12\xa0", "9999-12", "2027-03-01"),
            *expect_result("late", "4 Mar 2027", rejected_by=SQL_AND_PMML),
            *expect_result("absent", *MISSING, "1900-01"),
            *expect_result(
                ERROR, "2027-13", "2027-00", "0000-01", "2019-20", "2027-3", "2027", "202703",
                "2027/03", "2027-03-", "2027-03 10:00", "abcd-ef", "08:30",
            ),
        ],
        "--missing n.d. --missing 1900-01",
    ),
    Scenario(
        "categories",
        {"Débil": "weak", "si": "if", "sí": "yes", "NA": "namibia", "=1+1": "formula", "": "absent",
         "a": "unseen", "b": "unseen", "c": "unseen"},
        [
            *expect_result("weak", "Débil", "DEBIL", " débil\xa0"),
            *expect_result("if", "si", "SI"),
            *expect_result("yes", "sí", "SÍ"),
            *expect_result("namibia", "NA", "na"),
            *expect_result("formula", "=1+1", "'=1+1"),
            *expect_result("absent", "", "?", "\\N", "#N/A", "#¡VALOR!", "n.d."),
            *expect_result("unseen", "other", "=si", "~debil", "N.D.", "#12", "null"),
            *expect_result("unseen", "D\\303\\251bil"),
        ],
        "--missing n.d.",
    ),
    Scenario(
        "case_sensitive_codes",
        {"AA": "dominant", "Aa": "mixed", "aa": "recessive", "BB": "other", "x": "unseen",
         "y": "unseen"},
        [
            *expect_result("dominant", "AA"),
            *expect_result("mixed", "Aa"),
            *expect_result("recessive", "aa"),
            *expect_result("other", "BB"),
            *expect_result("unseen", "aA", "bb", "Bb"),
        ],
    ),
    Scenario(
        "null_words",
        {"true": "yes", "false": "no", "NA": "absent"},
        [*expect_result("yes", "TRUE"), *expect_result("absent", "NA", "NULL", "None", "")],
    ),
    Scenario(
        "integer_codes",
        {"1": "one", "2": "two", "01": "padded", "-3": "negative", "4.0": "four", "7": "unseen",
         "8": "unseen"},
        [
            *expect_result("two", "2", "2.0", "2,0", "2.00"),
            *expect_result("one", "1.0"),
            *expect_result("padded", "01"),
            *expect_result("negative", "-3.0"),
            *expect_result("four", "4", "4.0", "4,00"),
            *expect_result("unseen", "02", "2.000", "2.", "01.0", "+2"),
        ],
        "--categorical x",
    ),
    Scenario(
        "full_width_categories",
        {"Débil": "weak", "si": "if", "sí": "yes", "US$ 5": "price", "東京１": "tokyo",
         "7": "seven", "a": "unseen", "b": "unseen", "c": "unseen"},
        [
            *expect_result("weak", "ｄｅｂｉｌ", "ＤéＢＩＬ", "débil\u3000"),
            *expect_result("if", "si", "ｓｉ", "ＳＩ"),
            *expect_result("price", "ＵＳ＄\u3000５", "us$ ５"),
            *expect_result("tokyo", "東京１", "東京1"),
            *expect_result("seven", "７", "７．０"),
            *expect_result("unseen", "ｏｔｒｏ", "東京２"),
        ],
    ),
    Scenario(
        "full_width_numbers",
        {"1.5": "low", "20.5": "high"},
        [
            *expect_result("low", "2.3"),
            *expect_result("low", "２．３\u3000", "－２０", rejected_by=SQL_AND_PMML),
            *expect_result("high", "２３", rejected_by=SQL_AND_PMML),
            *expect_result(ERROR, "２ｋ"),
        ],
    ),
    Scenario(
        "regression",
        {"1": -2.5, "9": 0.0, "21": 0.125, "": 1_000_000.0},
        [
            *expect_result(-2.5, "1", "5", "-1e9"),
            *expect_result(0.0, "5.000000000000001", "15"),
            *expect_result(0.125, "15.5", "inf"),
            *expect_result(1_000_000.0, "", "NA"),
            *expect_result(ERROR, "12k"),
        ],
        "--task regression",
    ),
    Scenario(
        "regression_categories",
        {"low": 10.0, "Médium": 20.0, "other": 60.0},
        [
            *expect_result(20.0, "MEDIUM"),
            *expect_result(10.0, "low"),
            *expect_result(30.0, "unseen"),
        ],
        "--task regression",
    ),
    Scenario(
        "accent_pairs",
        {accented: "accented" for accented, _ in ACCENT_PAIRS}
        | {plain: "plain" for _, plain in ACCENT_PAIRS}
        | dict.fromkeys(LETTERS, "letters"),
        [
            *expect_result("accented", "Mála", "MÚTD", "míra"),
            *expect_result("plain", "Mala", "MUTD", "mira"),
            *expect_result("letters", *map(str.upper, LETTERS)),
        ],
        "--categorical x",
    ),
]  # fmt: skip
