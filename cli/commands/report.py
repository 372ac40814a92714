"""`swaylens report`"""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from swaylens.files import require_unused_path

from ..options import Subparsers, add_command
from ..output import get_standard_output


def register_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "report", "compare the rates of techniques between groups of articles")
    add_corpus_options(parser)
    add = parser.add_argument
    add(
        "--technique",
        dest="techniques",
        action="append",
        default=[],
        metavar="LABEL",
        help="count only this technique; may be repeated",
    )
    add("--standardize", metavar="COLUMN", help="also weight every group to the corpus's mix of this column")
    add("--reference", metavar="GROUP", help="also give each group's ratio to this group")
    add("--cluster", metavar="COLUMN", help="resample this column's values, such as outlets, instead of articles")
    add("--validation", type=Path, metavar="FILE", help="fully labelled random sample; adds corrected rates")
    add("--reviews", type=Path, metavar="FILE", help="remove the rejected findings and add the missed ones")
    add("--examples", choices=("strongest", "random"), default="strongest", help="which findings the page shows")
    add("-o", "--output", type=Path, metavar="OUT", help="new .html, .csv or .xlsx file (default: HTML to stdout)")
    parser.set_defaults(run=run)


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "findings",
        nargs="+",
        type=Path,
        metavar="FINDINGS",
        help="JSON Lines from predict or explain, or Parquet from BatchPredictor",
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="group by a column, by COLUMN:month, :day or :year of a date, or by A,B together; may be repeated",
    )
    parser.add_argument(
        "--where", action="append", default=[], metavar="COLUMN=VALUE", help="keep matching articles; may be repeated"
    )
    parser.add_argument("--seed", type=int, default=0, help="seed of the random choices (default: 0)")


def run(options: argparse.Namespace) -> None:
    from swaylens.reports.analysis import ReportOptions
    from swaylens.reports.report import build_report, get_report_format

    if options.output:
        get_report_format(options.output)
        require_unused_path(options.output, allow_empty_directory=False)
    report_options = {field.name: getattr(options, field.name) for field in fields(ReportOptions)}
    report = build_report(options.findings, **report_options)
    if options.output:
        report.save(options.output)
    else:
        get_standard_output().write(report.to_html())
    for notice in report.notices:
        print("swaylens:", "".join(filter(str.isprintable, notice)), file=sys.stderr)
