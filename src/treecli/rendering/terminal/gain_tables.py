"""Gain tables, laid out so that each number can be checked by hand."""

from collections.abc import Sequence

from treecli.i18n import translate
from treecli.model.document import Model
from treecli.rendering.formatting import format_count, join_statistics
from treecli.rendering.gain_text import GainFormatter, get_branch_size
from treecli.rendering.node_text import NodeFormatter
from treecli.rendering.terminal.writer import Span, TerminalWriter
from treecli.tree.gain_table import GainTable

MAX_TERMINAL_CANDIDATES = 15
_FIXED_COLUMNS_WIDTH, _CLASS_COLUMNS_WIDTH, _MAX_TABLE_WIDTH = 30, 13, 160


class _GainTableWriter:
    def __init__(self, writer: TerminalWriter, model: Model) -> None:
        self._writer, self._nodes = writer, NodeFormatter(model)
        self._gains = GainFormatter(model, self._nodes)

    def write_ranking(self, table: GainTable, is_first: bool, is_complete: bool) -> None:
        """Write the candidates: all if `is_complete`, and with the method if `is_first`."""
        writer, gains = self._writer, self._gains
        writer.write_heading(gains.format_title(table))
        header, *rows = gains.format_ranking(table)
        visible_rows = rows[:MAX_TERMINAL_CANDIDATES] if writer.width and not is_complete else rows
        if rows:
            styled_rows = (
                [
                    (cell, "bold green" if candidate.attribute == table.chosen else "")
                    for cell in row
                ]
                for row, candidate in zip(visible_rows, table.candidates, strict=False)
            )
            writer.write_table([header, *styled_rows], "<" + ">" * (len(header) - 2) + "<")
        sentences = gains.describe_method(table) if rows and is_first else []
        sentences.append(gains.explain_choice(table))
        if len(visible_rows) < len(rows):
            template = translate("treecli show --gains lists all {count} attributes.")
            sentences.append(template.format(count=format_count(len(rows))))
        if is_first:
            sentences.append(gains.describe_class_weights(table))
        if text := " ".join(filter(None, sentences)):
            writer.write_paragraph(text, "dim")

    def _write_class_list(self, table: GainTable) -> None:
        """Write a sentence for each branch, when the classes are too many to be columns."""
        writer, gains = self._writer, self._gains
        template = translate("Each value's rows per class, with {term} in brackets:")
        writer.write_paragraph(template.format(term=gains.labels.term), "dim")
        for candidate in table.candidates:
            writer.write_line((candidate.attribute, "bold"))
            for branch in candidate.branches:
                present = [name for name in self._nodes.classes if branch.counts.get(name)]
                terms = gains.format_terms(branch.counts, table, present)
                counts = join_statistics(
                    f"{self._nodes.label_amount(name, format_count(branch.counts[name]))} ({term})"
                    for name, term in zip(present, terms, strict=True)
                )
                text = translate("{label}: {counts}; total {total}; {criterion} {value}").format(
                    label=gains.format_label(candidate, branch),
                    counts=counts,
                    total=format_count(get_branch_size(branch)),
                    criterion=gains.labels.column_title,
                    value=gains.format_impurity(branch.impurity, table),
                )
                writer.write_paragraph(text, label="  ")

    def _write_class_table(self, table: GainTable) -> None:
        """Write each branch's class counts, total, class terms and impurity."""
        gains, classes, labels = self._gains, self._nodes.classes, self._gains.labels
        template = translate(
            "Each value's rows per class and total, then {term} per class and {criterion}:"
        )
        self._writer.write_paragraph(
            template.format(term=labels.term, criterion=labels.column_title), "dim"
        )
        header = ["", *classes, translate("total"), *classes, labels.column_title]
        rows: list[Sequence[Span]] = [header]
        for candidate in table.candidates:
            rows.append([(candidate.attribute, "bold")])
            for branch in candidate.branches:
                counts = [
                    *(branch.counts.get(name, 0) for name in classes),
                    get_branch_size(branch),
                ]
                rows.append(
                    [
                        f"  {gains.format_label(candidate, branch)}",
                        *map(format_count, counts),
                        *gains.format_terms(branch.counts, table, classes),
                        gains.format_impurity(branch.impurity, table),
                    ]
                )
        self._writer.write_table(rows, "<" + ">" * (len(header) - 1))

    def _write_moment_table(self, table: GainTable) -> None:
        self._writer.write_paragraph(
            translate("Each branch's rows, their mean, and their mean squared distance from it:"),
            "dim",
        )
        rows: list[Sequence[Span]] = []
        for candidate in table.candidates:
            header, *branches = self._gains.format_branches(table, candidate)
            rows = rows or [["", *header[1:]]]
            rows.append([(candidate.attribute, "bold")])
            rows += [[f"  {label}", *cells] for label, *cells in branches]
        self._writer.write_table(rows, "<>>>")

    def write_branches(self, table: GainTable) -> None:
        self._writer.write_line()
        width = _FIXED_COLUMNS_WIDTH + _CLASS_COLUMNS_WIDTH * len(self._nodes.classes)
        if self._gains.is_regression:
            self._write_moment_table(table)
        elif width <= (self._writer.width or _MAX_TABLE_WIDTH):
            self._write_class_table(table)
        else:
            self._write_class_list(table)

    def write_thresholds(self, table: GainTable) -> None:
        for candidate in table.candidates:
            if rows := self._gains.format_thresholds(table, candidate):
                template = translate("Thresholds of {attribute} at node {node_id}")
                self._writer.write_heading(
                    template.format(attribute=candidate.attribute, node_id=table.node_id)
                )
                self._writer.write_table(rows, ">>><")


def write_gain_tables(
    writer: TerminalWriter, model: Model, tables: Sequence[GainTable], with_branches: bool
) -> None:
    table_writer = _GainTableWriter(writer, model)
    for index, table in enumerate(tables):
        table_writer.write_ranking(table, index == 0, with_branches)
        if with_branches and table.candidates:
            table_writer.write_branches(table)
            table_writer.write_thresholds(table)
