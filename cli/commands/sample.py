"""`swaylens sample`"""

import argparse
import sys
from pathlib import Path

from swaylens.files import require_unused_path, write_atomically
from swaylens.formats.writers import OUTPUT_FORMATS, infer_format_name, is_gzip_path

from ..options import Subparsers, add_command, parse_positive_int
from ..output import get_standard_output
from .report import add_corpus_options


def register_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "sample", "draw a random sample of articles to label for report --validation")
    add_corpus_options(parser)
    parser.add_argument("-n", "--size", type=parse_positive_int, default=40, help="number of articles (default: 40)")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="new findings file (default: standard output)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from swaylens.reports import draw_sample

    output_format = OUTPUT_FORMATS[infer_format_name(options.output)]
    if options.output:
        require_unused_path(options.output, allow_empty_directory=False)
    records = draw_sample(options.findings, options.size, by=options.by, where=options.where, seed=options.seed)
    if len(records) < options.size:
        print(f"swaylens: the sample has all {len(records):,} articles; --size is {options.size:,}", file=sys.stderr)
    if not options.output:
        return output_format.write_records(records, get_standard_output(), get_model_scores=lambda _: {})
    with write_atomically(options.output, overwrite=False) as temporary_path:
        compress = is_gzip_path(options.output)
        output_format.write_file(records, temporary_path, compress=compress, get_model_scores=lambda _: {})
