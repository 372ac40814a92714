"""Write a model card from a checkpoint's config."""

import json
import re
from importlib.metadata import distributions, requires
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from swaylens.files import write_atomically
from swaylens.languages import LANGUAGE_NAMES
from swaylens.loading.bundled import list_bundled_models
from swaylens.remote.configuration_base import SwaylensConfig
from swaylens.remote.errors import SwaylensError
from swaylens.remote.thresholds import get_label_metrics
from swaylens.remote.torch_detector import TorchDetector
from swaylens.techniques import LABEL_SOURCES

_METRIC_NAMES = {"micro_f1": "Micro F1", "macro_f1": "Macro F1", "span_f1": "Span F1"}
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_EXAMPLES = {
    "en": "Only a fool would trust these crooks with our future.",
    "fr": "Seul un imbécile confierait notre avenir à ces escrocs.",
    "de": "Nur ein Narr würde diesen Gaunern unsere Zukunft anvertrauen.",
    "it": "Solo uno sciocco affiderebbe il nostro futuro a questi truffatori.",
    "pl": "Tylko głupiec powierzyłby naszą przyszłość tym oszustom.",
    "ru": "Только глупец доверит наше будущее этим мошенникам.",
    "es": "Solo un necio confiaría nuestro futuro a estos estafadores.",
    "el": "Μόνο ένας ανόητος θα εμπιστευόταν το μέλλον μας σε αυτούς τους απατεώνες.",
    "ka": "მხოლოდ სულელი ანდობს ჩვენს მომავალს ამ თაღლითებს.",
}
_GENERATED_MARKER = "<!-- Written by swaylens from config.json. Remove this line to keep your own edits. -->"
_LICENSE_SCOPE = (
    "This licence covers the code. Model weights take on the terms of their training data: see README.md.\n\n"
)


def save_with_card(detector: TorchDetector, checkpoint_directory: Path, *, name: str) -> None:
    """Save weights, tokenizer, code, licence and card. `name` is the path or Hub id that the card's example loads."""
    detector.model.save_pretrained(checkpoint_directory)
    detector.tokenizer.save_pretrained(checkpoint_directory)
    (checkpoint_directory / "README.md").write_text(render_card(detector.config, name=name), encoding="utf-8")
    write_license(checkpoint_directory)


def write_license(output_directory: Path) -> None:
    """The code's licence, which must accompany every copy of it."""
    # In a checkout, swaylens.egg-info, which has no licence, can precede the installed metadata on sys.path.
    license_texts = (candidate.read_text("licenses/LICENSE") for candidate in distributions(name="swaylens"))
    if not (license_text := next(filter(None, license_texts), None)):
        raise SwaylensError("the installed package has no LICENSE file; reinstall swaylens")
    (output_directory / "LICENSE").write_text(_LICENSE_SCOPE + license_text, encoding="utf-8")


def refresh_card(config: SwaylensConfig, checkpoint_directory: Path) -> None:
    """Rewrite the checkpoint's card, unless the user has removed `_GENERATED_MARKER` from it."""
    card_path = checkpoint_directory / "README.md"
    if not card_path.exists() or _GENERATED_MARKER.encode() in card_path.read_bytes():
        with write_atomically(card_path) as temporary_path:
            temporary_path.write_text(render_card(config, name=str(checkpoint_directory)), encoding="utf-8")


def render_card(config: SwaylensConfig, *, name: str) -> str:
    title = Path(name).name
    recipe = config.training_record.get("recipe", {})
    encoder = (recipe.get("encoder") or "").partition("@")[0]
    if not _HUB_ID.fullmatch(encoder) or Path(encoder).exists() or config.training_record.get("is_encoder_local"):
        encoder = ""  # A local path is useless to readers, and may leak private information.
    parent = _get_parent(config.training_record)
    test_scores = {
        name: entry
        for name, entry in config.scores.items()
        if not entry.get("is_dev") and entry.get("label_source") != "synthetic"
    }
    test_set_languages = [entry["languages"] for entry in test_scores.values()]
    unevaluated_languages = [
        language
        for language in config.languages
        if not any(language in (languages or [language]) for languages in test_set_languages)
    ]
    example_language = language if (language := "".join(config.languages)) in _EXAMPLES else "en"
    metadata = ModelCardData(
        model_name=title,
        language=config.languages or None,
        license="other",
        license_name="training-data-terms",
        library_name="transformers",
        pipeline_tag="text-classification",
        tags=["swaylens", "persuasion-techniques", "propaganda-detection"],
        base_model=(parent.get("hub_id") if parent else encoder) or None,
        eval_results=_build_eval_results(test_scores) or None,
    )
    return (
        _create_environment()
        .get_template("card.md.jinja")
        .render(
            metadata=metadata.to_yaml(),
            generated_marker=_GENERATED_MARKER,
            config=config,
            name=json.dumps(name, ensure_ascii=False),
            title=title,
            recipe=recipe,
            encoder=encoder,
            parent=parent,
            label_sources=LABEL_SOURCES,
            transformers_requirement=next(
                line for line in requires("swaylens") or () if line.startswith("transformers")
            ),
            example=json.dumps({"text": _EXAMPLES[example_language], "language": example_language}, ensure_ascii=False),
            unevaluated_languages=[LANGUAGE_NAMES.get(language, language) for language in unevaluated_languages],
            unevaluated_labels={
                LANGUAGE_NAMES.get(language, language): labels
                for language in config.languages
                if language not in unevaluated_languages
                and (
                    labels := [
                        label for label in config.labels if not get_label_metrics(config.scores, label, language)
                    ]
                )
            },
            metric_names=_METRIC_NAMES,
        )
    )


def _get_parent(training_record: dict[str, Any]) -> dict[str, Any]:
    """What is known of the checkpoint that this one was fine-tuned from. Empty if it was trained from an encoder."""
    start_from = training_record.get("recipe", {}).get("start_from")
    if "parent" in training_record or not start_from:
        return training_record.get("parent", {})
    # Release 0.2.0 stored only `start_from`, in which a local path may look like a Hub id.
    return {"bundled_name": start_from} if start_from in list_bundled_models() else {"revision": None}


def _build_eval_results(test_scores: dict[str, Any]) -> list[EvalResult]:
    """The Hub merges the results of one `dataset_type` under the first one's name, so each set needs its own."""
    return [
        EvalResult(
            task_type="text-classification",
            dataset_type=f"custom-{number}",
            dataset_name=f"{name} (model-labelled)" if scores.get("label_source") == "model" else name,
            metric_type="f1",
            metric_value=round(scores[key], 4),
            metric_name=metric_name,
        )
        for number, (name, scores) in enumerate(test_scores.items(), 1)
        for key, metric_name in _METRIC_NAMES.items()
        if scores.get(key) is not None
    ]


def render_reliability(scores: dict[str, Any]) -> str:
    """An SVG reliability diagram (precision by score bin) of one entry of `config.scores`."""
    if scores.get("calibration_error") is None:
        raise SwaylensError("there are no findings of techniques to plot")
    return _create_environment().get_template("reliability.svg.jinja").render(scores=scores)


def _create_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters["escape_markdown"] = _escape_markdown
    return environment


def _escape_markdown(value: object) -> str:
    """Escape Markdown and HTML in user-supplied values, such as labels and corpus names."""
    return re.sub(r"[\\`*\[\]<>|&#!~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split()))
