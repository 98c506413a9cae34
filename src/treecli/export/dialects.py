"""The differences between SQL engines: quoting, types, errors and the parsing of cells.

No engine's own cast is trusted to reject text. Each cell is validated before it is cast.
A `column` or `cell` parameter is an SQL expression: a table's column, or its trimmed text.
"""

import string
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import batched, product

from treecli.errors import ModelError
from treecli.export import cell_syntax
from treecli.io.cells import (
    PLAIN_NUMBER_PATTERN,
    SPACE_PATTERN,
    TIME_OF_DAY_PATTERN,
    build_bare_number_pattern,
    get_thousands_separator,
)
from treecli.options import DecimalMark, Dialect
from treecli.schema import MONTH_SUFFIX, TIME_PREFIX, AttributeKind

# Builds an SQL expression from the expression of its input.
type Transform = Callable[[str], str]

_ASCII_LOWERCASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Before version 3.46, SQLite's parser has a stack of 100 entries.
_MAX_NESTED_CALLS = 12
_NON_TEXT_TYPES = "(?:double|float|real|numeric|decimal|date|timestamp|[a-z]*int).*"


class SqlDialect:
    """Standard SQL, with regular expressions.

    Attributes:
        exclude_keyword: The keyword that omits columns from `*`, if the engine has one.
        optimization_fence: A clause that stops the planner from inlining a subquery.
    """

    text_type, number_type, timestamp_type = "TEXT", "DOUBLE PRECISION", "TIMESTAMP"
    type_function = "typeof"
    exclude_keyword: str | None = None
    optimization_fence = ""

    def quote_identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def normalize_identifier(self, name: str) -> str:
        """Return the same text for any two names that the engine may treat as one."""
        return name.lower()

    def quote_text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def quote_cell(self, text: str) -> str:
        """Return a literal in the representation that `trim_column` gives to cells."""
        return self.quote_text(text)

    def format_number(self, number: float) -> str:
        """Return a literal with an exponent, which makes it a double and not a decimal."""
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def format_infinity(self) -> str:
        return f"CAST('Infinity' AS {self.number_type})"

    def format_timestamp(self, timestamp: str) -> str:
        return f"CAST({self.quote_text(timestamp)} AS {self.timestamp_type})"

    def raise_error(self, message: str, result_type: str) -> str:
        """Return an expression of `result_type` that fails with the SQL expression `message`."""
        raise NotImplementedError

    def match_pattern(self, cell: str, pattern: str) -> str:
        """Return a test that the whole of `cell` matches the regular expression `pattern`."""
        raise NotImplementedError

    def join_lateral(self, query: str) -> tuple[str, str]:
        """Return a FROM item for a correlated `query` of one `value`, and that value's name."""
        return f"LATERAL (\n{query}\n) AS treecli_leaf", "treecli_leaf.value"

    def force_evaluation(self, values: Collection[str]) -> str | None:
        """Return a false condition that evaluates `values`, if the engine evaluates them lazily."""
        return None

    def reference_column(self, name: str, other_names: Collection[str]) -> str:
        """Return the column `name` of the table `source`, which also has `other_names`."""
        return f"source.{self.quote_identifier(name)}"

    def trim_column(self, column: str, kind: AttributeKind) -> str:
        padding = " || ".join(f"chr({ord(character)})" for character in cell_syntax.CELL_PADDING)
        return f"trim(CAST({column} AS {self.text_type}), {padding})"

    def is_text(self, column: str) -> str:
        type_name = f"lower(CAST({self.type_function}({column}) AS {self.text_type}))"
        # Listing the other types instead makes domains, enums and collated strings text.
        return f"NOT ({self.match_pattern(type_name, _NON_TEXT_TYPES)})"

    def is_spreadsheet_error(self, cell: str) -> str:
        return self.match_pattern(cell, "#(?:[A-Z/0]+[!?]|#+)")

    def is_bare_number(self, cell: str, decimal_mark: DecimalMark) -> str:
        """Return a test that removing the thousands separators from `cell` is valid."""
        return self.match_pattern(cell, build_bare_number_pattern(decimal_mark))

    def is_plain_number(self, cell: str) -> str:
        return self.match_pattern(cell, PLAIN_NUMBER_PATTERN)

    def is_iso_timestamp(self, cell: str) -> str:
        time = f"{cell_syntax.ISO_TIME_PATTERN}{cell_syntax.UTC_OFFSET_PATTERN}?"
        return self.match_pattern(cell, f"{cell_syntax.ISO_DATE_PATTERN}(?:{time})?")

    def pad_hour(self, cell: str) -> str:
        """Rewrite the time 9:05 as 09:05."""
        return (
            f"CASE WHEN substr({cell}, 13, 1) = ':' "
            f"THEN substr({cell}, 1, 11) || '0' || substr({cell}, 12) ELSE {cell} END"
        )

    def complete_month(self, cell: str) -> str:
        """Rewrite the month 2027-03 as 2027-03-01."""
        return f"CASE WHEN {cell} LIKE '____-__' THEN {cell} || '{MONTH_SUFFIX}' ELSE {cell} END"

    def normalize_time(self, cell: str) -> str:
        """Rewrite the time 9:05 PM as 09:05 pm, with ASCII spaces."""
        padded = f"CASE WHEN substr({cell}, 2, 1) = ':' THEN '0' || {cell} ELSE {cell} END"
        return self._replace_characters([("\xa0", " "), ("\u202f", " ")], f"lower({padded})")

    def is_time_of_day(self, cell: str) -> str:
        """Return a test that `cell`, a result of `normalize_time`, is valid."""
        return self.match_pattern(cell, TIME_OF_DAY_PATTERN.replace(SPACE_PATTERN, " "))

    def compact_meridiem(self, cell: str) -> str:
        """Rewrite the valid time 09:05 p. m. as 09:05pm."""
        return self._replace_characters([(" ", ""), (".m", "m"), ("m.", "m")], cell)

    def complete_time(self, cell: str) -> str:
        """Rewrite 09:05pm or 21:05 as 1970-01-01 21:05, with at most microseconds."""
        hour = (
            f"CAST(substr({cell}, 1, 2) AS INTEGER) % 12 "
            f"+ CASE WHEN {cell} LIKE '%pm' THEN 12 ELSE 0 END"
        )
        padded_hour = f"substr(CAST(100 + {hour} AS {self.text_type}), 2)"
        time = (
            f"CASE WHEN {cell} LIKE '%m' "
            f"THEN {padded_hour} || substr({cell}, 3, length({cell}) - 4) ELSE {cell} END"
        )
        return f"'{TIME_PREFIX}' || substr({time}, 1, {len('00:00:00.000000')})"

    def parse_timestamp(self, cell: str) -> str:
        """Convert a cell that satisfies `is_iso_timestamp` to UTC."""
        offset = f"regexp_replace(substr({cell}, 11), '^[^-+]*', '')"
        hours = f"CAST(substr({offset}, 1, 3) AS INTEGER)"
        minutes = f"CAST(substr({offset}, 1, 1) || substr({offset} || ':00', 5, 2) AS INTEGER)"
        without_offset = f"substr({cell}, 1, length({cell}) - length({offset}))"
        return (
            f"CASE WHEN {cell} LIKE '%:%+%' OR {cell} LIKE '%:%-%' "
            f"THEN CAST({without_offset} AS {self.timestamp_type}) "
            f"- INTERVAL '1' MINUTE * (60 * {hours} + {minutes}) "
            f"ELSE CAST(replace({cell}, 'Z', '') AS {self.timestamp_type}) END"
        )

    def build_folding(self, character_map: Mapping[str, str]) -> list[Transform]:
        """Return the transforms that together apply `character_map` to a cell."""
        if not character_map:
            return []
        # translate() deletes the source characters past the end of its replacements.
        ordered = sorted(character_map, key=lambda character: not character_map[character])
        sources = self.quote_text("".join(ordered))
        replacements = self.quote_text("".join(map(character_map.__getitem__, ordered)))
        return [lambda cell: f"translate({cell}, {sources}, {replacements})"]

    def _replace_characters(self, pairs: Collection[tuple[str, str]], cell: str) -> str:
        arguments = (f", {self.quote_cell(old)}, {self.quote_cell(new)})" for old, new in pairs)
        return "replace(" * len(pairs) + cell + "".join(arguments)


class SqliteDialect(SqlDialect):
    """SQLite has no regular expressions, and no type for dates: they stay ISO text."""

    number_type = "REAL"
    optimization_fence = " LIMIT -1 OFFSET 0"

    def format_infinity(self) -> str:
        return "9e999"

    def format_timestamp(self, timestamp: str) -> str:
        return self.quote_text(timestamp.rstrip("0") if "." in timestamp else timestamp)

    def raise_error(self, message: str, result_type: str) -> str:
        # RAISE is valid only in a trigger, but an invalid JSON path is an error that quotes it.
        return f"json_extract('{{}}', {message})"

    def join_lateral(self, query: str) -> tuple[str, str]:
        return f"json_each((\n{query}\n)) AS treecli_leaf", "treecli_leaf.value"

    def trim_column(self, column: str, kind: AttributeKind) -> str:
        padding = ", ".join(str(ord(character)) for character in cell_syntax.CELL_PADDING)
        text = f"trim(CAST({column} AS TEXT), char({padding}))"
        if kind != "numeric":
            return text
        # A conversion to text would round a REAL.
        return f"CASE typeof({column}) WHEN 'real' THEN {column} ELSE {text} END"

    def is_text(self, column: str) -> str:
        return f"typeof({column}) IN ('text', 'blob')"

    def is_spreadsheet_error(self, cell: str) -> str:
        return (
            f"{cell} GLOB '#?*[!?]' AND substr({cell}, 2) NOT GLOB '*[^A-Z/0]*?' "
            f"OR {cell} GLOB '##*' AND {cell} NOT GLOB '*[^#]*'"
        )

    def is_bare_number(self, cell: str, decimal_mark: DecimalMark) -> str:
        separator = get_thousands_separator(decimal_mark)
        unsigned = f"ltrim({cell}, '+-')"
        remainder = f"ltrim({unsigned}, '0123456789{separator}')"
        whole = f"substr({unsigned}, 1, length({unsigned}) - length({remainder}))"
        regrouped = f"printf('%,d', CAST(replace({whole}, '{separator}', '') AS INTEGER))"
        return (
            f"instr({remainder}, '{separator}') = 0 AND (instr({cell}, '{separator}') = 0 "
            f"OR {regrouped} = replace({whole}, '.', ','))"
        )

    def is_plain_number(self, cell: str) -> str:
        # CAST reads any prefix, but the comparison converts only a well-formed number.
        return (
            f"typeof({cell}) = 'real' "
            f"OR {cell} GLOB '*[0-9]*' AND {cell} NOT GLOB '*[^0-9.eE+-]*' "
            f"AND CAST({cell} AS NUMERIC) = {cell}"
        )

    def is_iso_timestamp(self, cell: str) -> str:
        day, time = f"substr({cell}, 1, 10)", f"substr({cell}, 12)"
        return (
            f"{day} >= '0001' AND date({day}, '+0 days') = {day} AND (length({cell}) = 10 "
            f"OR substr({cell}, 11) GLOB '[ T][0-2][0-9]:*' AND {time} < '24' "
            f"AND {time} NOT GLOB '*[^0-9:.Z+-]*' AND datetime({cell}) IS NOT NULL)"
        )

    def is_time_of_day(self, cell: str) -> str:
        suffix = f"ltrim({cell}, '0123456789:.')"
        seconds = f"substr({cell}, 6, length({cell}) - 5 - length({suffix}))"
        meridiems = product(("", " "), "ap", ("", "."), ("", " "), "m", ("", "."))
        literals = ", ".join(self.quote_text("".join(parts)) for parts in meridiems)
        return (
            f"{cell} GLOB '[0-2][0-9]:[0-5][0-9]*' "
            f"AND ({suffix} = '' AND {cell} < '24' OR {suffix} IN ({literals}) AND {cell} < '13') "
            f"AND ({seconds} = '' OR {seconds} GLOB ':[0-5][0-9]' "
            f"OR {seconds} GLOB ':[0-5][0-9].[0-9]*' AND substr({seconds}, 5) NOT GLOB '*[:.]*')"
        )

    def parse_timestamp(self, cell: str) -> str:
        # datetime() would round the fraction of a second, so it is carried as text.
        offset = f"ltrim(substr({cell}, 21), '0123456789')"
        fraction = f"substr({cell}, 20, length({cell}) - 19 - length({offset}))"
        return (
            f"CASE WHEN substr({cell}, 20, 1) = '.' "
            f"THEN datetime(substr({cell}, 1, 19) || {offset}) || {fraction} "
            f"ELSE datetime({cell}) END"
        )

    def build_folding(self, character_map: Mapping[str, str]) -> list[Transform]:
        # lower() changes only ASCII letters, unless the ICU extension is loaded.
        pairs = [pair for pair in character_map.items() if pair[0] not in string.ascii_uppercase]
        transforms: list[Transform] = []
        if len(pairs) < len(character_map):
            transforms.append(lambda cell: f"lower({cell})")
        for batch in batched(pairs, _MAX_NESTED_CALLS, strict=False):
            transforms.append(partial(self._replace_unless_ascii, batch))
        return transforms

    def _replace_unless_ascii(self, pairs: Collection[tuple[str, str]], cell: str) -> str:
        replaced = self._replace_characters(pairs, cell)
        if any(old.isascii() for old, _ in pairs):
            return replaced
        is_ascii = f"length({cell}) = length(CAST({cell} AS BLOB))"
        return f"CASE WHEN {is_ascii} THEN {cell} ELSE {replaced} END"


class DuckDbDialect(SqlDialect):
    exclude_keyword = "EXCLUDE"

    def raise_error(self, message: str, result_type: str) -> str:
        return f"error({message})"

    def match_pattern(self, cell: str, pattern: str) -> str:
        return f"regexp_full_match({cell}, {self.quote_text(pattern)})"


class PostgresqlDialect(SqlDialect):
    """A query cannot contain a character that the database's encoding lacks.

    Cells are therefore compared as ASCII text, with their other UTF-8 bytes in octal escapes.
    """

    type_function = "pg_typeof"
    optimization_fence = " OFFSET 0"
    _MAX_IDENTIFIER_BYTES = 63

    def normalize_identifier(self, name: str) -> str:
        return name.lower().encode()[: self._MAX_IDENTIFIER_BYTES].decode(errors="ignore")

    def quote_text(self, text: str) -> str:
        # In E'…', a backslash does not depend on standard_conforming_strings.
        literal = super().quote_text(text.replace("\\", "\\\\"))
        return f"E{literal}" if "\\" in text else literal

    def quote_cell(self, text: str) -> str:
        return self.quote_text(self._escape_bytes(text))

    @staticmethod
    def _escape_bytes(text: str) -> str:
        """Return the result of encode(convert_to(text, 'UTF8'), 'escape')."""
        encoded = text.replace("\\", "\\\\").encode()
        return "".join(chr(byte) if byte < 0x80 else f"\\{byte:o}" for byte in encoded)

    def raise_error(self, message: str, result_type: str) -> str:
        # concat() is not immutable, so the planner does not evaluate the failing cast early.
        return f"CAST(CAST(concat({message}) AS INTEGER) AS {result_type})"

    def match_pattern(self, cell: str, pattern: str) -> str:
        return f"{cell} ~ {self.quote_text(f'^(?:{pattern})$')}"

    def reference_column(self, name: str, other_names: Collection[str]) -> str:
        """Also find the column if it was created without quotes, which lower-cased its name.

        An unqualified name resolves in the innermost scope that has it. Each spelling is looked
        up in the row first, and otherwise in an enclosing scope that supplies the next spelling.
        """
        lowercase = {name.translate(_ASCII_LOWERCASE), name.lower()} - {name, *other_names}
        if not lowercase:
            return super().reference_column(name, other_names)
        message = self.quote_text(f"the table has no column {name}")
        column = self.raise_error(message, self.text_type)
        for spelling in map(self.quote_identifier, [*sorted(lowercase), name]):
            column = (
                f"(SELECT (SELECT {spelling} FROM (SELECT source.*) AS source_row) "
                f"FROM (SELECT {column} AS {spelling}) AS fallback)"
            )
        return column

    def trim_column(self, column: str, kind: AttributeKind) -> str:
        # JSON has ISO dates under every DateStyle.
        text = f"to_json({column}) #>> '{{}}'" if kind == "date" else f"CAST({column} AS TEXT)"
        padding = "|".join(
            f"\\x{ord(character):02x}"
            if character.isascii()
            else self._escape_bytes(character).replace("\\", "\\\\")
            for character in cell_syntax.CELL_PADDING
        )
        pattern = self.quote_text(f"^(?:{padding})+|(?:{padding})+$")
        escaped = f"encode(convert_to({text}, 'UTF8'), 'escape')"
        ascii_padding = " || ".join(
            f"chr({ord(c)})" for c in cell_syntax.CELL_PADDING if c.isascii()
        )
        # Most cells have no escapes, and btrim() is much faster than a regular expression.
        return (
            f"CASE WHEN strpos({escaped}, chr(92)) = 0 THEN btrim({escaped}, {ascii_padding}) "
            f"ELSE regexp_replace({escaped}, {pattern}, '', 'g') END"
        )

    def build_folding(self, character_map: Mapping[str, str]) -> list[Transform]:
        ascii_map = {old: new for old, new in character_map.items() if old.isascii()}
        pairs = [pair for pair in character_map.items() if pair[0] not in ascii_map]

        def replace_escaped_characters(cell: str) -> str:
            replaced = self._replace_characters(pairs, cell)
            return f"CASE WHEN strpos({cell}, chr(92)) = 0 THEN {cell} ELSE {replaced} END"

        transforms = super().build_folding(ascii_map)
        return [*transforms, replace_escaped_characters] if pairs else transforms


class SparkDialect(SqlDialect):
    text_type, number_type, timestamp_type = "STRING", "DOUBLE", "TIMESTAMP_NTZ"
    exclude_keyword = "EXCEPT"

    def quote_identifier(self, name: str) -> str:
        if "${" in name:
            raise ModelError("spark_variable", name=name)
        return "`" + name.replace("`", "``") + "`"

    def quote_text(self, text: str) -> str:
        escaped = (
            f"\\u{ord(character):04x}"
            if character in "\\'$" or (character < "\uffff" and not character.isprintable())
            else character
            for character in text
        )
        return f"'{''.join(escaped)}'"

    def raise_error(self, message: str, result_type: str) -> str:
        return f"raise_error({message})"

    def match_pattern(self, cell: str, pattern: str) -> str:
        return f"{cell} RLIKE {self.quote_text(rf'^(?:{pattern})\z')}"

    def force_evaluation(self, values: Collection[str]) -> str | None:
        return f"pmod(hash({', '.join(values)}), 2) = 2" if values else None

    def trim_column(self, column: str, kind: AttributeKind) -> str:
        return f"btrim(CAST({column} AS STRING), {self.quote_text(cell_syntax.CELL_PADDING)})"


DIALECTS: dict[Dialect, SqlDialect] = {
    "sqlite": SqliteDialect(),
    "duckdb": DuckDbDialect(),
    "postgresql": PostgresqlDialect(),
    "spark": SparkDialect(),
}
