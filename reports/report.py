"""The report as Python programs, the command line and the Space use it."""

import io
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaylens.files import write_atomically
from swaylens.formats.writers import STREAM
from swaylens.formats.writers.csv import write_csv_rows
from swaylens.formats.writers.table import Cell
from swaylens.remote.errors import SwaylensError

from .analysis import Analysis, ReportOptions
from .output.method import build_method, iterate_notices, list_citations
from .output.page import render_page
from .output.table import convert_cell, iterate_rows
from .sources import Source

if TYPE_CHECKING:
    from pandas import DataFrame


def build_report(findings: Source, **options: Any) -> "Report":
    """Compute the rates of techniques in `findings`. Nothing is written, and no model is loaded.

    Args:
        findings: Records, a DataFrame of records, or the paths of JSON Lines files from `predict` or `explain`.
        options: The fields of `ReportOptions`. `validation` and `reviews` are rows, a DataFrame or a path.
    """
    return Report(Analysis(findings, ReportOptions(**options)))


class Report:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        #: A paragraph for a paper, and the works that it cites.
        self.method = build_method(analysis)
        self.citations = list_citations(self.method)
        #: What was left out, and what limits the comparisons.
        self.notices = list(iterate_notices(analysis))

    @cached_property
    def rows(self) -> list[dict[str, Cell]]:
        """The table. The rows whose `group_by` is "all" are for the whole corpus; an undefined value is None."""
        return list(iterate_rows(self._analysis))

    def to_dataframe(self) -> "DataFrame":
        from pandas import DataFrame

        frame = DataFrame(self.rows)
        return frame.astype({name: float for name in frame if frame[name].isna().all() and name != "model_measured_on"})

    def to_html(self) -> str:
        """A whole page, without scripts or external resources."""
        page = render_page(self._analysis, method=self.method, citations=self.citations, notices=self.notices)
        return page.encode(errors=STREAM["errors"]).decode()

    def to_csv(self) -> str:
        write_csv_rows(self.rows[0], (row.values() for row in self.rows), output := io.StringIO(newline=""))
        return output.getvalue()

    def to_xlsx(self) -> bytes:
        """A workbook with the table, and a second sheet with the method, citations and notices."""
        from swaylens.formats.writers.excel import write_sheets

        table = [self.rows[0], *(row.values() for row in self.rows)]
        paragraphs = [[convert_cell(text)] for text in ("Method", self.method, *self.citations, *self.notices)]
        write_sheets({"rates": table, "method": paragraphs}, output := io.BytesIO())
        return output.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a new file in the format that the extension of `path` names."""
        content = getattr(self, f"to_{get_report_format(Path(path))}")()
        with write_atomically(Path(path), overwrite=False) as temporary_path:
            temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def get_report_format(path: Path) -> str:
    formats = {"": "html", ".html": "html", ".htm": "html", ".csv": "csv", ".xlsx": "xlsx"}
    if (extension := path.suffix.lower()) not in formats:
        raise SwaylensError(f"{path}: cannot write a report as {extension}; use .html, .csv or .xlsx")
    return formats[extension]
