"""A recipe: all options of a training run. It is a TOML file, and flags override it."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_origin

from swaylens.remote.errors import SwaylensError

from .systems import DEFAULT_SYSTEM, SYSTEMS, SystemSpec

RECIPE_DIRECTORY = Path(__file__).parent / "recipes"
#: The smallest well-known model that covers Spanish, Greek and Georgian.
DEFAULT_TRANSLATOR = "facebook/nllb-200-distilled-600M"
#: For a corpus of PTC's size, and for pretraining. `schedule.py` adapts them to the amount of data.
DEFAULT_EPOCHS, DEFAULT_BATCH_TOKENS = 4, 2048
CHARACTERS_PER_TOKEN = 4
#: The keys that determine the encoder's architecture, which a fine-tuned checkpoint inherits.
ENCODER_KEYS = ("encoder", "layers", "intermediate_size")


def _define_option(default: Any, help_text: str, **limits: Any) -> Any:
    metadata = {"help": help_text, **limits}
    if isinstance(default, list | dict):
        return field(default_factory=type(default), metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    system: str = _define_option(
        "", "what to train; by default that of start_from, else a tagger", choices=("", *SYSTEMS)
    )

    train: list[str] = _define_option([], "corpora to train on; of a directory with splits, its train split")
    dev: list[str] = _define_option([], "corpora that choose the epoch and thresholds (default: the dev splits)")
    language: str = _define_option("", "language of documents that do not state one")
    only_languages: list[str] = _define_option([], "leave out the documents that state another language")
    max_corpus_tokens: int = _define_option(0, "train on a random sample of each larger corpus; 0 is all", minimum=0)
    text_column: str = _define_option("text", "column or field that holds the text")
    encoding: str = _define_option("", "of text files, such as cp1250; by default it is detected")
    new_labels: list[str] = _define_option([], "labels of your own that the data uses")
    labelled_only: bool = _define_option(False, "train only on paragraphs with a technique; dev keeps them all")
    join_rate: float = _define_option(
        0.3, "fraction of articles whose lines are joined, each epoch", minimum=0, maximum=1
    )

    start_from: str = _define_option("", "bundled name, directory, Hub id or lora.safetensors to fine-tune")
    replace_labels: bool = _define_option(False, "drop that checkpoint's labels that the data does not use")
    encoder: str = _define_option("FacebookAI/roberta-base", "directory, Hub id or id@revision of the encoder")
    encoders: dict[str, str] = _define_option({}, "an encoder per language, and one for any other")
    layers: int = _define_option(0, "keep only the encoder's first N layers; 0 keeps all", minimum=0)
    intermediate_size: int = _define_option(0, "keep only N feed-forward neurons a layer; 0 keeps all", minimum=0)
    window: int = _define_option(256, "maximum sequence length, in tokens", minimum=8)
    lora_rank: int = _define_option(16, "rank of the LoRA adapter; 0 trains all weights", minimum=0)
    dropout: float = _define_option(0.1, "dropout on hidden states", minimum=0, maximum=1)
    attention_dropout: float = _define_option(0.0, "dropout on attention weights; slow on a CPU", minimum=0, maximum=1)

    epochs: int = _define_option(0, "passes over the training data; 0 follows the amount of data", minimum=0)
    learning_rate: float = _define_option(
        0.0, "maximum learning rate; 0 is 7e-4 with LoRA and 3e-5 without, scaled to a default batch", minimum=0
    )
    schedule: str = _define_option("linear", "learning rate schedule after warm-up", choices=("linear", "constant"))
    warmup: float = _define_option(0.08, "fraction of the run in which the learning rate rises", minimum=0, maximum=1)
    weight_decay: float = _define_option(0.01, "AdamW's weight decay", minimum=0)
    clip: float = _define_option(1.0, "maximum gradient norm; 0 does not clip", minimum=0)
    batch_tokens: int = _define_option(0, "tokens in a batch, per process; 0 follows the amount of data", minimum=0)
    batch_size: int = _define_option(0, "windows in a batch, per process; 0 uses batch_tokens", minimum=0)
    accumulation: int = _define_option(1, "batches per optimiser step, per process", minimum=1)
    precision: str = _define_option("auto", "auto is bf16 where it is fast", choices=("auto", "fp32", "bf16", "fp16"))
    seed: int = _define_option(0, "random seed", minimum=0, maximum=2**32 - 1)
    averaging: bool = _define_option(True, "score and keep a running average of the weights")
    threshold: float = _define_option(0.0, "a fixed threshold; 0 chooses one on dev", minimum=0, maximum=1)
    refit: bool = _define_option(False, "train again on train plus dev, for the best number of epochs")

    token_loss_weight: float = _define_option(3.0, "tagger: weight of the token loss", minimum=0)
    token_positive_weight: float = _define_option(4.0, "tagger: weight of tokens inside a span", minimum=0)
    swaps: int = _define_option(0, "tagger: counterfactual sentences (entity replaced) in a last stage", minimum=0)
    repetition_input: bool = _define_option(False, "tagger: tell the model which words recur in the whole article")
    distil_titles: bool = _define_option(False, "tagger: the teachers also label each title, as a text of its own")
    translations: list[str] = _define_option([], "genre: corpora whose dev articles and their translations must agree")
    max_crops: int = _define_option(0, "genre: crops of each genre and language an epoch; 0 is no limit", minimum=0)
    class_weights: bool = _define_option(False, "plain, span-guided: weigh a technique by its rarity")
    pretrain_epochs: int = _define_option(0, "epochs of masked language modelling to run first", minimum=0)
    teachers: list[str] = _define_option([], "tagger: other taggers, whose mean scores are distilled as soft labels")
    unlabelled: list[str] = _define_option(
        [], "articles for pretraining or for teachers (default: the training documents)"
    )
    classifier_batch_size: int = _define_option(0, "cascade: batch_size of the final classifier", minimum=0)
    shap_examples: int = _define_option(200, "cascade, genre-shap: maximum texts explained per word list", minimum=1)
    shap_words: int = _define_option(50, "cascade, genre-shap: words per list; 0 disables the lists", minimum=0)
    ablation: bool = _define_option(False, "cascade, genre-shap: also save the model without its word lists")
    translator: str = _define_option(DEFAULT_TRANSLATOR, "translation model, for genre-shap and --semeval")
    translate_limit: int = _define_option(500, "genre-shap: maximum articles translated per rare genre", minimum=0)

    search: dict[str, Any] = _define_option({}, "the space that `swaylens search` samples from")
    trackers: list[str] = _define_option([], "Accelerate trackers to log to, such as tensorboard or wandb")
    save_seconds: float = _define_option(60.0, "time between saves of the training state", minimum=0)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, limits = getattr(self, option.name), option.metadata
            expected_type: Any = get_origin(option.type) or option.type
            if type(value) is not expected_type and (expected_type, type(value)) != (float, int):
                raise SwaylensError(f"{option.name} must be of type {expected_type.__name__}, not {value!r}")
            if "minimum" in limits and not value >= limits["minimum"]:
                raise SwaylensError(f"{option.name} must be at least {limits['minimum']}, not {value}")
            if "maximum" in limits and value > limits["maximum"]:
                raise SwaylensError(f"{option.name} must be at most {limits['maximum']}, not {value}")
            if value not in limits.get("choices", [value]):
                raise SwaylensError(f"{option.name} must be one of {', '.join(filter(None, limits['choices']))}")

    @property
    def system_spec(self) -> SystemSpec:
        return SYSTEMS[self.system or DEFAULT_SYSTEM]

    @property
    def is_document_classifier(self) -> bool:
        return self.system_spec.is_document_classifier

    def select_encoder(self, languages: list[str]) -> str:
        if not languages:
            return self.encoder
        language_encoder = self.encoders.get(languages[0]) if len(languages) == 1 else None
        return language_encoder or (self.encoder if languages == ["en"] else self.encoders.get("other", self.encoder))

    @property
    def max_learning_rate(self) -> float:
        return self.learning_rate or (7e-4 if self.lora_rank else 3e-5)


def list_recipes() -> list[str]:
    return sorted(path.stem for path in RECIPE_DIRECTORY.glob("*.toml"))


def load_recipe(name: str, **overrides: Any) -> Recipe:
    """Read a shipped recipe by name, or a TOML file."""
    path = RECIPE_DIRECTORY / f"{name}.toml" if name in list_recipes() else Path(name)
    if not path.is_file():
        raise SwaylensError(f"no recipe {name!r}: give a TOML file or one of {', '.join(list_recipes())}")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SwaylensError(f"{path}: not valid TOML ({error})") from error
    if "encoder" in overrides:
        values.pop("encoders", None)
    values |= overrides
    if unknown := values.keys() - {option.name for option in fields(Recipe)}:
        raise SwaylensError(f"{path}: unknown recipe key {min(unknown)!r}")
    return Recipe(**values)
