"""Options that several commands share."""

import argparse
import codecs
from typing import TYPE_CHECKING, Any

from swaylens.remote.errors import SwaylensError

if TYPE_CHECKING:
    from swaylens.formats.readers import ReadOptions

type Subparsers = argparse._SubParsersAction


def add_command(subparsers: Subparsers, name: str, summary: str) -> argparse.ArgumentParser:
    return subparsers.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="bundled name, checkpoint directory or Hub id (default: by language)")
    add_hardware_options(parser)


def add_threshold_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--threshold", type=parse_probability, help="minimum score of a finding (default: per technique)"
    )
    group.add_argument(
        "--precision", type=parse_probability, help="raise the thresholds to reach this precision on dev data"
    )


def get_threshold_options(options: argparse.Namespace) -> dict[str, Any]:
    """The values of `add_threshold_options`. `--save-as` excludes them: stored metrics use the default thresholds."""
    threshold_options = {"threshold": options.threshold, "precision": options.precision}
    if getattr(options, "save_as", None) and set(threshold_options.values()) != {None}:
        raise SwaylensError("--save-as stores metrics at the model's own thresholds; omit --threshold and --precision")
    return threshold_options


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--text-column", default="text", metavar="NAME", help="column or field that holds the text")
    parser.add_argument(
        "--encoding", type=parse_encoding, help="encoding of text files, such as cp1250 (default: detect it)"
    )


def get_read_options(options: argparse.Namespace) -> "ReadOptions":
    from swaylens.formats.readers import ReadOptions

    return ReadOptions(text_column=options.text_column, encoding=options.encoding)


def add_hardware_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="torch device, such as mps (default: CUDA when present, else the CPU)")
    parser.add_argument(
        "--arithmetic",
        choices=("auto", "int8", "bf16", "fp32"),
        default="auto",
        help="numeric precision (default: int8 for bundled models on a CPU, else bf16 where it is fast)",
    )


def parse_probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def parse_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}") from None


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return int(text)
