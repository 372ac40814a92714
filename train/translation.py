"""Translate labelled documents with a Hub model, keeping paragraph labels and dropping spans."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

import torch
from tqdm.auto import tqdm
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from swaylens.files import write_atomically
from swaylens.languages import LANGUAGE_NAMES, identify_language
from swaylens.loading.encoders import get_pretrained_kwargs, wrap_load_errors
from swaylens.remote.devices import get_default_device, has_fast_bf16
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.segmentation import find_sentences

from .corpora.corpus import build_example_from_paragraphs, create_full_text_annotations
from .corpora.rows import to_row

_NLLB_CODES = {
    "ar": "arb_Arab",
    "bg": "bul_Cyrl",
    "de": "deu_Latn",
    "el": "ell_Grek",
    "en": "eng_Latn",
    "es": "spa_Latn",
    "fr": "fra_Latn",
    "it": "ita_Latn",
    "ka": "kat_Geor",
    "pl": "pol_Latn",
    "ru": "rus_Cyrl",
}
# Translation models are trained on sentences, and skip parts of anything longer.
_MAX_WORD_COUNT = 80
_BATCH_SIZE = 64


class Translator:
    """Wraps NLLB, M2M-100, mBART, MADLAD, Marian and T5 models, which each use different language codes."""

    def __init__(self, name: str) -> None:
        self.name = name
        device = get_default_device()
        dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
        with wrap_load_errors(name):
            self.tokenizer = AutoTokenizer.from_pretrained(**get_pretrained_kwargs(name))
            self.model = AutoModelForSeq2SeqLM.from_pretrained(**get_pretrained_kwargs(name), dtype=dtype).to(device)
        self._vocabulary = self.tokenizer.get_vocab()

    def translate_documents(self, documents: Sequence[Document], target: str) -> list[Document]:
        sources = [document.language or identify_language(document.text) for document in documents]
        sentences: dict[str, list[str]] = defaultdict(list)
        document_sentences = []
        for document, source in zip(documents, sources, strict=True):
            if source is None:
                raise SwaylensError(f"{document.id}: cannot identify its language; set --language")
            document_sentences.append([_split_sentences(paragraph.text, source) for paragraph in document.paragraphs])
            sentences[source] += [sentence for paragraph in document_sentences[-1] for sentence in paragraph]
        translations = {source: self.translate(texts, source, target) for source, texts in sentences.items()}

        translated = []
        for document, source, paragraphs in zip(documents, sources, document_sentences, strict=True):
            texts = [" ".join(translations[str(source)][sentence] for sentence in lines) for lines in paragraphs]
            labelled = zip(texts, document.get_paragraph_labels(), strict=True)
            result = build_example_from_paragraphs(
                (text, create_full_text_annotations(text, sorted(labels))) for text, labels in labelled
            )
            translated.append(
                replace(document, text=result.text, annotations=result.annotations, language=target, has_spans=False)
            )
        return translated

    def translate(self, sentences: Sequence[str], source: str, target: str) -> dict[str, str]:
        """Each sentence's translation. An empty one is replaced by its source, to keep the labels aligned."""
        if source == target:
            return {sentence: sentence for sentence in sentences}
        prefix, options = self._build_generation_options(source, target)
        ordered = sorted(set(sentences), key=lambda sentence: (-len(sentence), sentence))
        translations: dict[str, str] = {}
        batches = list(batched(ordered, _BATCH_SIZE))
        for batch in tqdm(batches, desc=f"{source} to {target}", leave=False, disable=None):
            inputs = self.tokenizer([prefix + text for text in batch], padding=True, return_tensors="pt")
            limit = 3 * inputs["input_ids"].shape[1] + 10  # Reached only by degenerate repetition.
            outputs = self.model.generate(**inputs.to(self.model.device), max_new_tokens=limit, **options)
            texts = [" ".join(text.split()) for text in self.tokenizer.batch_decode(outputs, skip_special_tokens=True)]
            if not translations and (output_language := identify_language(" ".join(texts))) not in (target, None):
                raise SwaylensError(
                    f"{self.name} cannot translate {source} to {target}: its output is in {output_language}"
                )
            translations |= {sentence: text or sentence for sentence, text in zip(batch, texts, strict=True)}
        return translations

    def _build_generation_options(self, source: str, target: str) -> tuple[str, dict[str, int]]:
        """The prefix and the options of `generate` that select the translation direction."""
        if hasattr(self.tokenizer, "src_lang"):
            source_token, target_token = self._find_language_token(source), self._find_language_token(target)
            self.tokenizer.src_lang = source_token.strip("_")
            return "", {"forced_bos_token_id": self._vocabulary[target_token]}
        for tag in (f"<2{target}>", f">>{target}<<", f">>{_NLLB_CODES.get(target, target)[:3]}<<"):
            if tag in self._vocabulary:
                return f"{tag} ", {}
        if self.model.config.model_type in ("t5", "mt5"):
            return f"translate {LANGUAGE_NAMES.get(source, source)} to {LANGUAGE_NAMES.get(target, target)}: ", {}
        return "", {}

    def _find_language_token(self, language: str) -> str:
        for token in (_NLLB_CODES.get(language), f"__{language}__"):
            if token in self._vocabulary:
                return str(token)
        for token in self.tokenizer.all_special_tokens:
            if token.startswith(f"{language}_"):
                return token
        raise SwaylensError(f"{self.name} has no code for the language {language!r}")


def write_corpus(documents: Sequence[Document], path: Path) -> None:
    with write_atomically(path, overwrite=False) as temporary_path:
        temporary_path.write_text(
            "".join(json.dumps(to_row(document)) + "\n" for document in documents), encoding="utf-8"
        )


def _split_sentences(text: str, language: str) -> list[str]:
    return [
        text[chunk[0][0] : chunk[-1][1]]
        for words in find_sentences(text, language)
        for chunk in batched(words, _MAX_WORD_COUNT)
    ]
