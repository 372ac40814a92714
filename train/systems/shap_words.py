"""The words with the largest SHAP attributions for a classifier's predictions."""

from collections import defaultdict
from collections.abc import Iterable

from tqdm.auto import tqdm

from swaylens.remote.detector import Detector
from swaylens.remote.documents import Document
from swaylens.remote.normalization import normalize_text


def find_top_shap_words(detector: Detector, decisions: Iterable[tuple[Document, str]], word_count: int) -> list[str]:
    """The lower-case words with the largest positive sum of Shapley values for each document's label."""
    from swaylens.explain.explainer import Explainer

    explainer = Explainer(detector)
    totals: dict[str, float] = defaultdict(float)
    for document, label in tqdm(list(decisions), desc="SHAP", leave=False, disable=None):
        if not (text := get_model_input_text(detector, document.text)):
            continue
        words, values, _ = explainer.compute_attributions(text, document.language)
        for (start, end), row in zip(words, values, strict=True):
            totals[text[start:end].lower()] += row[explainer.labels.index(label)]
    return [word for word in sorted(totals, key=lambda word: -totals[word])[:word_count] if totals[word] > 0]


def get_model_input_text(detector: Detector, text: str) -> str:
    """The preprocessed text, truncated to the first window if the model reads only that."""
    prepared = detector.config.preprocess_text(normalize_text(text).text)
    if not detector.config.first_window_only or not prepared:
        return prepared
    [tokens] = detector.processor.tokenize([prepared])
    return prepared[: tokens.offsets[: detector.config.window - 2][-1][1]]
