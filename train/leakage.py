"""Keep dev and test articles out of the text that teachers label, also where a corpus has cut or cleaned them."""

from collections.abc import Iterable

from swaylens.remote.documents import Document

_MIN_SENTENCE_LENGTH = 30
# Unrelated articles may share a quotation or a line of boilerplate.
_MIN_SHARED_SENTENCE_COUNT = 3


class HeldOutTexts:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._texts: set[str] = set()
        self._sentences: set[str] = set()
        for document in documents:
            self._texts.add(document.text)
            self._sentences |= _get_long_sentences(document)

    def __contains__(self, document: Document) -> bool:
        sentences = _get_long_sentences(document)
        min_count = max(min(len(sentences), _MIN_SHARED_SENTENCE_COUNT), 1)
        return document.text in self._texts or len(sentences & self._sentences) >= min_count


def _get_long_sentences(document: Document) -> set[str]:
    """Only their letters, since corpora differ in spacing, quotation marks and masked numbers."""
    letters = ("".join(filter(str.isalpha, sentence.text)) for sentence in document.sentences)
    return {text for text in letters if len(text) >= _MIN_SENTENCE_LENGTH}
