"""The work of `predict` and `explain`: read the inputs, score them, write the records and log the errors."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from swaylens.formats.journal import Journal, get_rank_and_world_size
from swaylens.formats.readers import find_inputs, read_documents
from swaylens.formats.writers import OUTPUT_FORMATS, infer_format_name, is_gzip_path
from swaylens.loading.bundled import BUNDLED_DIRECTORY, compute_adapter_hash, list_bundled_models
from swaylens.remote.detector import Detector, compute_text_hash
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.inputs import batch_documents
from swaylens.remote.records import Record
from swaylens.suite import BUNDLED_ROUTES, Suite
from swaylens.workers import WorkerPool, get_default_worker_count

from .options import get_read_options, get_threshold_options
from .output import get_standard_output

# Worker processes take about as long to start as this many batches of documents take without them.
_IN_PROCESS_BATCH_COUNT = 2


class _ErrorLog:
    """Prints the errors and warnings of records to standard error, and counts the errors."""

    def __init__(self) -> None:
        self.error_count = 0
        self._logged_warnings: set[str] = set()

    def log_record(self, record: Record) -> None:
        if "error" in record:
            self.error_count += 1
            tqdm.write(f"swaylens: {' '.join(record['error'].splitlines())}", file=sys.stderr)
        elif "warning" in record and record["warning"] not in self._logged_warnings:
            self._logged_warnings.add(record["warning"])  # Many records repeat the same warning.
            tqdm.write(f"swaylens: {record['id']}: {record['warning']}", file=sys.stderr)

    def log_records(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.log_record(record)
            yield record


def run_prediction(options: argparse.Namespace) -> None:
    _, world_size = get_rank_and_world_size()
    if not options.inputs and not options.text and sys.stdin.isatty():
        raise SwaylensError("no input: pass a file, a directory or --text")
    input_paths = find_inputs(options.inputs or ([] if options.text else ["-"]), excluded_path=options.output)
    if world_size > 1 and (not options.output or None in input_paths):
        raise SwaylensError("a multi-process run requires input files, and -o on a shared file system")
    if options.output and options.output.resolve() in [Path(name).resolve() for name in options.inputs]:
        raise SwaylensError(f"{options.output} is an input; choose another output")
    format_name = options.format or infer_format_name(options.output, is_terminal=sys.stdout.isatty())
    output_format = OUTPUT_FORMATS[format_name]
    if output_format.is_binary and not options.output:
        raise SwaylensError(f"--format {format_name} is binary, and requires -o")
    if options.output:
        journal = Journal(
            options.output, is_json_lines=output_format.is_json_lines and not is_gzip_path(options.output)
        )
        with journal.claim_output():
            error_count = _write_predictions(options, input_paths, format_name, journal)
    else:
        error_count = _write_predictions(options, input_paths, format_name, None)
    if error_count:
        raise SystemExit(1)


def _write_predictions(
    options: argparse.Namespace, input_paths: list[Path | None], format_name: str, journal: Journal | None
) -> int:
    """Write through `journal`, or to standard output if it is None. Returns the number of error records."""
    rank, world_size = get_rank_and_world_size()
    output_format = OUTPUT_FORMATS[format_name]
    routes = {**BUNDLED_ROUTES, "genre": options.genre_model or BUNDLED_ROUTES["genre"]}
    suite = Suite(routes, device=options.device or _get_local_device(world_size), arithmetic=options.arithmetic)
    # Load explicitly named models now, so that an invalid name fails before any output is written.
    model_metadata = [
        _get_model_metadata(suite.get_detector(name)) for name in (options.model, options.genre_model) if name
    ]
    prediction_options = {name: getattr(options, name) for name in ("model", "explain", "technique")}
    prediction_options |= get_threshold_options(options)
    prediction_options["genre"] = options.genre or bool(options.genre_model)
    error_log = _ErrorLog()

    def get_model_scores(name: str) -> dict[str, Any]:
        return suite.get_detector(name).config.scores

    def predict_documents(documents: Iterable[Document]) -> Iterator[Record]:
        is_progress_hidden = rank > 0 or (not journal and sys.stdout.isatty())
        records = error_log.log_records(_stream_records(suite, documents, **prediction_options))
        yield from tqdm(records, unit=" documents", delay=2, leave=False, disable=is_progress_hidden or None)

    documents = _read_input_documents(options, input_paths)
    if not journal:
        output_format.write_records(
            predict_documents(documents), get_standard_output(), get_model_scores=get_model_scores
        )
        return error_log.error_count
    # The journal stores these keys and values in run.json; changing them makes older runs unresumable.
    run_metadata = {
        "model": [model_metadata, [compute_adapter_hash(BUNDLED_DIRECTORY / name) for name in list_bundled_models()]],
        "input": compute_text_hash(
            repr([options.text, *((str(path), path and path.stat().st_size) for path in input_paths)])
        ),
        "set of options": [prediction_options, format_name, options.language, options.arithmetic],
    }
    model_names = [options.model or routes["en"], routes["genre"] if prediction_options["genre"] else None]
    journal.start_or_resume(run_metadata, uses_bundled_models=not set(model_names).isdisjoint(list_bundled_models()))
    remaining_documents = journal.skip_completed_documents(
        documents, on_record=error_log.log_record, resolve_language=partial(suite.resolve_language, model=options.model)
    )
    journal.append_records(predict_documents(remaining_documents))
    write_file = partial(
        output_format.write_file, compress=is_gzip_path(options.output), get_model_scores=get_model_scores
    )
    return journal.finish_run(write_file, error_count=error_log.error_count)


def _stream_records(suite: Suite, documents: Iterable[Document], **options: Any) -> Iterator[Record]:
    """`suite.stream`, which continues in worker processes if the input is long and the models are on a GPU."""
    batches = batch_documents(documents)
    yield from suite.stream(chain.from_iterable(islice(batches, _IN_PROCESS_BATCH_COUNT)), **options)
    if not (batch := next(batches, None)):
        return
    remaining_documents = chain(batch, chain.from_iterable(batches))
    if not options["explain"] and (worker_count := _get_worker_count(suite)):
        with WorkerPool(suite, worker_count) as pool:
            yield from pool.stream(remaining_documents, **options)
    else:
        yield from suite.stream(remaining_documents, **options)


def _get_worker_count(suite: Suite) -> int:
    """A launcher's processes already use the cores, and so does a model on the CPU."""
    _, world_size = get_rank_and_world_size()
    models = (getattr(detector, "model", None) for detector in suite.detectors.values())
    uses_gpu = any(model is not None and model.device.type == "cuda" for model in models)
    return get_default_worker_count() if uses_gpu and world_size == 1 else 0


def _read_input_documents(options: argparse.Namespace, input_paths: list[Path | None]) -> Iterator[Document]:
    has_several_texts = len(options.text) > 1
    texts = [
        Document(text, id=f"text{text_number}" if has_several_texts else "text")
        for text_number, text in enumerate(options.text, 1)
    ]
    for document in chain(texts, read_documents(input_paths, get_read_options(options), continue_on_error=True)):
        yield document.fill_default_language(options.language)


def _get_model_metadata(detector: Detector) -> list[Any]:
    return [detector.name, detector.config.weights_hash, detector.config.calibration]


def _get_local_device(world_size: int) -> str | None:
    if world_size == 1:
        return None
    import torch

    gpu_count = torch.cuda.device_count()
    return f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % gpu_count}" if gpu_count else None
