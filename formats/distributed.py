"""Score Arrow batches in the workers of Ray Data or `datasets`. `docs/scaling.md` describes both."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from math import inf
from pathlib import Path
from typing import Any

import pyarrow as pa

from swaylens.files import require_unused_path, write_atomically
from swaylens.remote.detector import compute_text_hash
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.language_codes import parse_language_code
from swaylens.suite import Suite

from .readers import ReadOptions
from .readers.documents import convert_row
from .readers.file_types.parquet import list_metadata_fields, read_arrow_rows, require_text_column
from .writers.parquet import build_record_table

#: Articles per Ray task, which is the work that a killed worker repeats.
_TASK_ROW_COUNT = 256
_MIN_FILE_ROW_COUNT = 100_000


class BatchPredictor:
    """Maps an Arrow table of articles to the table of `predict -o OUT.parquet`, with the additional column `record`.

    Args:
        suite: By default the bundled models.
        language: The language of rows that specify none. By default it is detected.
        options: As for `Suite.stream`.
    """

    def __init__(
        self, suite: Suite | None = None, *, text_column: str = "text", language: str | None = None, **options: Any
    ) -> None:
        self._suite = suite or Suite()
        self._read_options = ReadOptions(text_column=text_column)
        self._language = parse_language_code(language)
        self._options = options

    def __call__(self, batch: pa.Table) -> pa.Table:
        if not isinstance(batch, pa.Table):
            raise SwaylensError(f'expected an Arrow table, not {type(batch).__name__}; set batch_format="pyarrow"')
        require_text_column(batch.schema, self._read_options)
        records = list(self._suite.stream(self._read_documents(batch), **self._options))
        return build_record_table(records, list_metadata_fields(batch.schema, self._read_options))

    def _read_documents(self, batch: pa.Table) -> Iterator[Document]:
        for _, row in read_arrow_rows([batch], self._read_options):
            # A batch has no file name or row numbers, and an id must not depend on how the rows were batched.
            default_id = compute_text_hash(repr(row))[:16]
            row_id = row.get("id") if isinstance(row, dict) else None
            document = convert_row(row, default_id, f"row {default_id if row_id is None else row_id}")
            yield document.fill_default_language(self._language)


def predict_parquet(
    inputs: str | Path | Sequence[str | Path],
    output_directory: str | Path,
    *,
    max_worker_count: int | None = None,
    gpus_per_worker: float = 0,
    **options: Any,
) -> None:
    """Score Parquet files on a Ray cluster. `options` go to `BatchPredictor`.

    `output_directory` appears only when it is complete, and must be on a file system that all nodes share.
    """
    if not find_spec("ray"):
        raise SwaylensError("predict_parquet needs Ray: install the extra swaylens[ray], on Python 3.14")
    if "://" in str(output_directory):
        raise SwaylensError(f"output_directory must be a path, not {output_directory}; use BatchPredictor for a URL")
    require_unused_path(Path(output_directory))
    import ray.data

    dataset = ray.data.read_parquet(str(inputs) if isinstance(inputs, str | Path) else list(map(str, inputs)))
    # A report's bootstrap intervals and examples depend on the order of the records.
    dataset.context.execution_options.preserve_order = True
    resources = ray.cluster_resources()
    findings = dataset.repartition(target_num_rows_per_block=_TASK_ROW_COUNT).map_batches(
        BatchPredictor,
        fn_constructor_kwargs=options,
        batch_format="pyarrow",
        batch_size=_TASK_ROW_COUNT,
        compute=ray.data.ActorPoolStrategy(size=_compute_worker_count(resources, max_worker_count, gpus_per_worker)),
        num_cpus=1,
        num_gpus=gpus_per_worker,
    )
    with write_atomically(Path(output_directory)) as temporary_path:
        findings.write_parquet(str(temporary_path), min_rows_per_file=_MIN_FILE_ROW_COUNT)
        if not temporary_path.exists():
            raise SwaylensError(f"{inputs} contains no article")


def _compute_worker_count(resources: dict[str, float], max_worker_count: int | None, gpus_per_worker: float) -> int:
    """Leave one CPU for reading and writing. Ray waits forever for a resource that the workers hold."""
    cpu_count, gpu_count = resources.get("CPU", 0), resources.get("GPU", 0)
    gpu_limit = gpu_count / gpus_per_worker if gpus_per_worker else inf
    worker_count = int(min(cpu_count - 1, gpu_limit, inf if max_worker_count is None else max_worker_count))
    if worker_count < 1:
        raise SwaylensError(
            f"no worker can start with max_worker_count={max_worker_count} and gpus_per_worker={gpus_per_worker}: "
            f"the cluster has {cpu_count:g} CPUs, of which reading and writing take 1, and {gpu_count:g} GPUs"
        )
    return worker_count
