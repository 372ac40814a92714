"""`swaylens evaluate` and `swaylens calibrate`"""

import argparse
import json
import logging
import sys
from itertools import repeat, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaylens.files import require_unused_path, write_atomically
from swaylens.remote.errors import SwaylensError
from swaylens.remote.language_codes import parse_language_code
from swaylens.techniques import LABEL_SOURCES

from ..checkpoint_update import require_checkpoint_directory, rewrite_checkpoint
from ..options import (
    Subparsers,
    add_command,
    add_hardware_options,
    add_reading_options,
    add_threshold_options,
    get_read_options,
    get_threshold_options,
    parse_positive_int,
)

if TYPE_CHECKING:
    from swaylens.remote.detector import Detector
    from swaylens.remote.records import Record
    from swaylens.train.examples import LabelledExample

logger = logging.getLogger(__name__)

_CORPUS_HELP = "labelled file, known corpus, or directory with splits"


def register_commands(commands: Subparsers) -> None:
    evaluate = add_command(commands, "evaluate", "score a model on labelled corpora")
    evaluate.add_argument("corpora", nargs="*", metavar="CORPUS", help=_CORPUS_HELP)
    evaluate.add_argument("--split", default="test", help="split to take from a directory with splits (default: test)")
    evaluate.add_argument("--genre", action="store_true", help="score the bundled genre model")
    evaluate.add_argument("--join", type=parse_positive_int, metavar="N", help="first join lines into paragraphs of N")
    evaluate.add_argument("--format", choices=("text", "json"), help="default: text on a terminal, else json")
    evaluate.add_argument("--save-as", metavar="NAME", help="record the scores in the checkpoint directory's config")
    evaluate.add_argument("--plot", type=Path, metavar="SVG", help="plot scores against precision in this new file")
    add_threshold_options(evaluate)
    evaluate.add_argument(
        "--model",
        nargs="+",
        action="extend",
        default=[],
        help="bundled name, checkpoint directory or Hub id (default: by language); several are compared with the first",
    )
    add_hardware_options(evaluate)
    evaluate.set_defaults(run=run_evaluate)

    calibrate = add_command(commands, "calibrate", "choose a checkpoint's thresholds on dev data")
    calibrate.add_argument("corpora", nargs="+", metavar="CORPUS", help=f"{_CORPUS_HELP} (its dev split)")
    calibrate.add_argument("--model", required=True, metavar="DIR", help="checkpoint directory, changed in place")
    add_hardware_options(calibrate)
    calibrate.set_defaults(run=run_calibrate)

    for parser in (evaluate, calibrate):
        parser.add_argument("--language", type=parse_language_code, help="language of documents that state none")
        parser.add_argument(
            "--only-languages",
            nargs="+",
            default=[],
            type=parse_language_code,
            metavar="CODE",
            help="leave out the documents that state another language",
        )
        add_reading_options(parser)


def run_evaluate(options: argparse.Namespace) -> None:
    threshold_options = get_threshold_options(options)
    if not options.corpora:  # They follow --model, which took them.
        options.model, options.corpora = _split_models_and_corpora(options.model)
    if options.model[1:] and (options.save_as or options.plot):
        raise SwaylensError("--save-as and --plot take one --model")
    if options.save_as:
        require_checkpoint_directory(next(iter(options.model), None))
    if options.plot:
        require_unused_path(options.plot, allow_empty_directory=False)

    from swaylens.suite import Suite
    from swaylens.train.corpora.corpus import join_lines
    from swaylens.train.metric import evaluate_by_language, evaluate_records

    suite = Suite(device=options.device, arithmetic=options.arithmetic)
    models = options.model or [suite.routes["genre"] if options.genre else None]
    detectors = [suite.get_detector(model) for model in models if model]
    documents = _read_documents(options, options.split, detectors)
    if options.join:
        documents = [join_lines(document, repeat(options.join)) for document in documents]
    records_by_model = [list(suite.stream(documents, model=model, **threshold_options)) for model in models]
    if error_record := next((record for records in records_by_model for record in records if "error" in record), None):
        raise SwaylensError(error_record["error"])
    is_json = (options.format or ("text" if sys.stdout.isatty() else "json")) == "json"
    if models[1:]:
        _print_comparisons(models, records_by_model, documents, is_json=is_json)
        return
    [records] = records_by_model
    scores = evaluate_records(records, documents)
    if options.plot:
        from swaylens.model_cards.writer import render_reliability

        with write_atomically(options.plot, overwrite=False) as temporary_path:
            temporary_path.write_text(render_reliability(scores), encoding="utf-8")
    if options.save_as:
        entries = evaluate_by_language(options.save_as, records, documents)
        # The card must not present the data that trained or tuned a model as a test set.
        dev_flag = {"is_dev": True} if options.split in ("train", "dev") else {}
        detectors[0].config.scores |= {name: entry | dev_flag for name, entry in entries.items()}
        rewrite_checkpoint(detectors[0], Path(models[0]))
    if is_json:
        print(json.dumps(scores))
    else:
        _print_scores(scores)


def run_calibrate(options: argparse.Namespace) -> None:
    require_checkpoint_directory(options.model)

    from swaylens.loading.detectors import load
    from swaylens.train.evaluation.calibration import calibrate

    detector = load(options.model, device=options.device, arithmetic=options.arithmetic)
    calibrate(detector, _read_documents(options, "dev", [detector]))
    rewrite_checkpoint(detector, Path(options.model))
    calibration = {name: value for name, value in detector.config.calibration.items() if name != "precision_curves"}
    logger.info("Chose %s", ", ".join(f"{name} {value}" for name, value in calibration.items()))


def _split_models_and_corpora(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The first argument is a model, and so is each bundled name or checkpoint directory that follows it."""
    from swaylens.loading.bundled import list_bundled_models

    def is_model(name: str) -> bool:
        return name in list_bundled_models() or Path(name, "config.json").is_file()

    model_count = 1 + len(list(takewhile(is_model, arguments[1:])))
    if not arguments[model_count:]:
        raise SwaylensError("give a CORPUS to evaluate on")
    return arguments[:model_count], arguments[model_count:]


def _read_documents(options: argparse.Namespace, split: str, detectors: "list[Detector]") -> "list[LabelledExample]":
    from swaylens.train.corpora.discovery import read_for_models

    documents = read_for_models(
        options.corpora,
        split,
        [detector.config for detector in detectors],
        read_options=get_read_options(options),
        only_languages=options.only_languages,
    )
    return [document.fill_default_language(options.language) for document in documents]


def _print_comparisons(
    models: list[str], records_by_model: "list[list[Record]]", documents: "list[LabelledExample]", *, is_json: bool
) -> None:
    """Each later model against the first. In JSON, one line for each."""
    from swaylens.train.evaluation.comparison import compare_records, format_comparison

    for model, records in zip(models[1:], records_by_model[1:], strict=True):
        comparison = compare_records(records_by_model[0], records, documents)
        if is_json:
            print(json.dumps({"models": [models[0], model], "articles": len(documents), **comparison}))
        else:
            print(f"A is {models[0]}, B is {model}; {len(documents):,} articles; the intervals are paired")
            print(format_comparison(comparison, ("A", "B")), end="\n\n")


def _print_scores(scores: dict[str, Any]) -> None:
    print(f"{scores['articles']:,} articles, {scores['paragraphs']:,} paragraphs; 95% intervals in brackets")
    print(f"The scores rest on {LABEL_SOURCES[scores['label_source']]}.\n" if "label_source" in scores else "")
    for name, (low, high) in scores["intervals"].items():
        print(f"{name:<18} {scores[name]:.3f}  [{low:.3f}, {high:.3f}]")
    print(f"{'official_macro_f1':<18} {scores['official_macro_f1']:.3f}")
    if scores.get("calibration_error") is not None:
        print(f"{'calibration_error':<18} {scores['calibration_error']:.3f}")
    print(f"\n{'':<34}precision  recall      F1  support")
    for label, row in scores["labels"].items():
        print(f"{label:<34}{row['precision']:>9.3f}{row['recall']:>8.3f}{row['f1']:>8.3f}{row['support']:>9}")
