"""`swaylens audit`"""

import argparse
import json
import logging
from collections import defaultdict
from pathlib import Path

from swaylens.remote.errors import SwaylensError
from swaylens.remote.language_codes import parse_language_code

from ..checkpoint_update import require_checkpoint_directory, rewrite_checkpoint
from ..options import (
    Subparsers,
    add_command,
    add_model_options,
    add_reading_options,
    add_threshold_options,
    get_read_options,
    get_threshold_options,
)

logger = logging.getLogger(__name__)


def register_commands(commands: Subparsers) -> None:
    parser = add_command(
        commands, "audit", "count findings in plain reporting, and those that depend on the named entity"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="plain news reports, as for predict")
    parser.add_argument("--save-as", metavar="NAME", help="record the result in the checkpoint directory's config")
    parser.add_argument(
        "--language", type=parse_language_code, help="of documents that state none (default: detect it)"
    )
    add_reading_options(parser)
    add_threshold_options(parser)
    add_model_options(parser)
    parser.set_defaults(run=run_audit)


def run_audit(options: argparse.Namespace) -> None:
    threshold_options = get_threshold_options(options)
    if options.save_as:
        require_checkpoint_directory(options.model)

    from swaylens.formats.readers import find_inputs, read_documents
    from swaylens.languages import identify_language
    from swaylens.suite import Suite
    from swaylens.train.evaluation.audit import audit_model, is_reporting

    groups = defaultdict(list)
    for document in filter(is_reporting, read_documents(find_inputs(options.inputs), get_read_options(options))):
        document = document.fill_default_language(
            options.language or document.language or identify_language(document.text)
        )
        groups[document.language].append(document)
    suite = Suite(device=options.device, arithmetic=options.arithmetic)
    entries = {}
    for language, documents in groups.items():
        if (name := options.model or suite.get_model_name(language)) and suite.get_detector(
            name
        ).config.supports_language(language):
            entries[language] = audit_model(suite.get_detector(name), documents, language, **threshold_options)
            print(json.dumps(entries[language]), flush=True)
        else:
            logger.info("Skipped %d articles in %r, which the model does not support", len(documents), language)
    if not entries:
        raise SwaylensError("there is no reporting in a language that the model reads")
    if options.save_as:
        detector = suite.get_detector(options.model)
        detector.config.audits |= {f"{options.save_as} ({language})": entry for language, entry in entries.items()}
        rewrite_checkpoint(detector, Path(options.model))
