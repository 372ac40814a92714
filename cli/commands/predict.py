"""The options of `swaylens predict` and `swaylens explain`."""

import argparse
from pathlib import Path

from swaylens.formats.writers import OUTPUT_FORMATS
from swaylens.remote.language_codes import parse_language_code

from ..options import Subparsers, add_command, add_model_options, add_reading_options, add_threshold_options


def register_commands(commands: Subparsers) -> None:
    predict_parser = add_command(commands, "predict", "find techniques and their spans in articles")
    predict_parser.set_defaults(technique=None)
    explain_parser = add_command(commands, "explain", "predict, and give each word's Shapley value")
    explain_parser.add_argument(
        "--technique", metavar="LABEL", help="label to explain in every paragraph (default: each finding)"
    )
    for parser in (predict_parser, explain_parser):
        parser.add_argument(
            "inputs",
            nargs="*",
            metavar="INPUT",
            help="file of articles, such as text, HTML, Word, PDF or a table; a directory; or - for standard input",
        )
        parser.add_argument("--text", action="append", default=[], help="a text to read instead of a file")
        parser.add_argument(
            "--language", type=parse_language_code, help="language of documents that specify none (default: detect it)"
        )
        parser.add_argument("--genre", action="store_true", help="also classify as opinion, reporting or satire")
        parser.add_argument("--genre-model", metavar="MODEL", help="genre model to use; implies --genre")
        add_threshold_options(parser)
        formats = [
            name for name, entry in OUTPUT_FORMATS.items() if parser is explain_parser or not entry.needs_explanations
        ]
        parser.add_argument(
            "--format", choices=formats, help="default: by OUT's extension; else text on a terminal, or jsonl"
        )
        parser.add_argument(
            "-o", "--output", type=Path, metavar="OUT", help="new file, or an interrupted run's output to resume"
        )
        add_reading_options(parser)
        add_model_options(parser)
        parser.set_defaults(run=run_command, explain=parser is explain_parser)


def run_command(options: argparse.Namespace) -> None:
    from ..prediction import run_prediction

    run_prediction(options)
