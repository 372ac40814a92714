"""Fine-tune and evaluate from Python, on files or on rows in memory."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swaylens.remote.detector import Detector
    from swaylens.remote.torch_detector import TorchDetector

    from .corpora.tables import LabelledTable


def fine_tune(
    data: Any,
    output: str | Path,
    *,
    start_from: str | Path = "en",
    dev: Any = None,
    new_labels: Sequence[str] = (),
    resume: bool = False,
    **recipe_options: Any,
) -> "TorchDetector | None":
    """Train `start_from` on `data`, save it to `output`, and print its scores before and after to standard error.

    Args:
        data: A DataFrame, a `datasets.Dataset`, a list of rows, or the path of a corpus. So is `dev`, which by
            default is the corpus's dev split or 15% of its rows.
        start_from: A bundled name, checkpoint directory or Hub id. If empty, training starts from `encoder`.
        recipe_options: Any other recipe keys.
    """
    from .recipe import Recipe, load_recipe
    from .systems import DEFAULT_SYSTEM
    from .training import train

    options = {"new_labels": [new_labels] if isinstance(new_labels, str) else list(new_labels), **recipe_options}
    recipe = Recipe(start_from=str(start_from), **options) if start_from else load_recipe(DEFAULT_SYSTEM, **options)
    sources = {"train": [_to_source(data, "data")], "dev": [] if dev is None else [_to_source(dev, "dev")]}
    return train(recipe, output, resume=resume, sources=sources)


def evaluate(
    model: "str | Path | Detector",
    data: Any,
    *,
    baseline: "str | Path | Detector | None" = None,
    split: str = "test",
    text_column: str = "text",
    **threshold_options: float | None,
) -> dict[str, Any]:
    """The scores that `swaylens evaluate` prints. With `baseline`, `comparison` has the change from that model's."""
    from swaylens.formats.readers import ReadOptions
    from swaylens.loading.detectors import load

    from .corpora.discovery import read_for_models
    from .evaluation.comparison import compare_records
    from .metric import evaluate_records

    models = [model] if baseline is None else [baseline, model]
    detectors = [load(entry) if isinstance(entry, str | Path) else entry for entry in models]
    configs, read_options = [detector.config for detector in detectors], ReadOptions(text_column=text_column)
    documents = read_for_models([_to_source(data, "data")], split, configs, read_options=read_options)
    records = [detector(documents, **threshold_options) for detector in detectors]
    comparison = {} if baseline is None else {"comparison": compare_records(records[0], records[1], documents)}
    return evaluate_records(records[-1], documents) | comparison


def _to_source(data: Any, name: str) -> "str | LabelledTable":
    from .corpora.tables import LabelledTable

    return str(data) if isinstance(data, str | PathLike) else LabelledTable(name, data)
