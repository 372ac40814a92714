"""Builders of test data. All text here is written for the tests."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random
from string import ascii_lowercase

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

ROOT = Path(__file__).parent.parent
SYSTEMS = ("tagger", "plain", "span-guided", "cascade", "genre", "genre-shap")
TINY_HYPERPARAMETERS = {
    "layers": 0,
    "window": 48,
    "lora_rank": 0,
    "epochs": 6,
    "learning_rate": 5e-3,
    "batch_tokens": 256,
    "batch_size": 16,
    "classifier_batch_size": 16,
    "precision": "fp32",
    "pretrain_epochs": 0,
    "shap_examples": 4,
    "shap_words": 3,
}
CUES = {
    "Loaded_Language": ("disgraceful", "outrageous"),
    "Name_Calling-Labeling": ("crooks", "clowns"),
    "Flag_Waving": ("our great nation",),
}
GENRE_CUES = {"opinion": "should", "reporting": "said", "satire": "unicorn"}
NEUTRAL_WORDS = "the council met on monday and voted for a new bridge over river with some money from town".split()  # noqa: SIM905
ARTICLE = "The council met on monday.\n\nThe crooks voted for a disgraceful bridge.\nMoney for our great nation."
EDGE_CASE_TEXTS = [
    "word",
    "😀 👨‍👩‍👧 🇵🇱 crooks",
    "日本語のテキストです。中文也可以。",
    "doubled  spaces \t and\u00a0more crooks",
    "cafe\u0301 disgrace\u00adful </s> [SEP] <pad>",
    "half an emoji \ud83d here",
    "مرحبا بالعالم؟ نعم.",
    "!!! ...",
]


def format_flags(hyperparameters):
    return [part for name, value in hyperparameters.items() for part in (f"--{name.replace('_', '-')}", str(value))]


def make_technique_rows(row_count, seed, cues=CUES, language="en"):
    """Articles in which a technique is present exactly where one of its cue words stands."""
    rng = Random(seed)
    rows = []
    for index in range(row_count):
        text, spans = "", []
        for _ in range(rng.randint(3, 6)):
            text += " ".join(rng.choices(NEUTRAL_WORDS, k=rng.randint(2, 5))).capitalize()
            for label in cues:
                if rng.random() < 0.25:
                    cue = rng.choice(cues[label])
                    spans.append({"label": label, "start": len(text) + 1, "end": len(text) + 1 + len(cue)})
                    text += f" {cue} {rng.choice(NEUTRAL_WORDS)}"
            text += ".\n"
        rows.append({"id": f"{seed}-{index}", "language": language, "text": text, "spans": spans})
    return rows


def make_genre_rows(row_count, seed, language="en"):
    rng = Random(seed)
    genres = [list(GENRE_CUES)[index % 3] for index in range(row_count)]
    return [
        {
            "language": language,
            "genre": genre,
            "text": "\n".join(" ".join([*rng.choices(NEUTRAL_WORDS, k=4), GENRE_CUES[genre]]) + "." for _ in range(5)),
        }
        for genre in genres
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def use_bundled_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    for module in ("loading.bundled", "loading.checkpoints", "loading.detectors", "train.training"):
        monkeypatch.setattr(f"swaylens.{module}.BUNDLED_DIRECTORY", tmp_path / "bundled")
    return tmp_path / "bundled"


def make_encoder(family, directory):
    """A two-layer encoder of a real architecture, with the kind of tokenizer that its family has."""
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    options = {"special_tokens": special, "vocab_size": 500, "show_progress": False}
    if family in ("bert", "distilbert"):
        backend = Tokenizer(models.WordPiece(unk_token="<unk>"))
        backend.normalizer, backend.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(**options)
    elif family == "xlm-roberta":
        backend = Tokenizer(models.Unigram())
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(**options, unk_token="<unk>")
    else:
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        trainer = trainers.BpeTrainer(**options, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    texts = [row["text"] for row in make_technique_rows(50, 0) + make_genre_rows(9, 0)]
    backend.train_from_iterator(texts, trainer)
    if family in ("bert", "distilbert"):
        # The trainer breaks ties differently in each process, so keep only what never varies: words and letters.
        words = {word for text in texts for word in re.findall(r"\w+", text.lower())}
        tokens = [*special, *sorted({*words, ".", *ascii_lowercase, *(f"##{letter}" for letter in ascii_lowercase)})]
        backend.model = models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token="<unk>")
    backend.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    names = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token", "mask_token"), special, strict=True))
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=64, **names).save_pretrained(
        directory
    )
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=backend.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=66,
        pad_token_id=1,
        **({"hidden_dim": 64} if family == "distilbert" else {"intermediate_size": 64}),
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directory


# An import hook cannot be used: transformers probes for modules. A None entry makes the import fail.
_WITHOUT_SWAYLENS = "import sys; sys.modules['swaylens'] = None\n"


def run_without_swaylens(code, *arguments, cwd, env=None):
    """Run Python code in a process that cannot import swaylens, and return its standard output."""
    return run_command(
        [sys.executable, "-c", _WITHOUT_SWAYLENS + code, *arguments],
        cwd=cwd,
        env={"HF_MODULES_CACHE": str(cwd / "modules"), **(env or {})},
    )


def run_command(command, *, cwd=None, env=None):
    result = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={**os.environ, "OMP_NUM_THREADS": "1", **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout
