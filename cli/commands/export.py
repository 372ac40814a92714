"""`swaylens export`"""

import argparse
import logging
from pathlib import Path

from swaylens.files import require_unused_path, write_atomically

from ..options import Subparsers, add_command

logger = logging.getLogger(__name__)


def register_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "export", "write a full checkpoint with its code and card")
    parser.add_argument("model", metavar="NAME", help="bundled name, checkpoint directory or Hub id")
    parser.add_argument("output_directory", metavar="DIR", type=Path, help="new directory for the checkpoint")
    parser.set_defaults(run=run_command)


def run_command(options: argparse.Namespace) -> None:
    require_unused_path(options.output_directory)

    from swaylens.loading.checkpoints import load_checkpoint
    from swaylens.model_cards.writer import save_with_card

    detector = load_checkpoint(options.model, device="cpu")
    with write_atomically(options.output_directory, overwrite=False) as temporary_path:
        save_with_card(detector, temporary_path, name=str(options.output_directory))
    logger.info("Wrote %s", options.output_directory)
