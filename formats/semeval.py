"""SemEval-2023 Task 3's article ids and language directory names."""

from pathlib import Path

DIRECTORY_LANGUAGES = {
    "en": "en",
    "fr": "fr",
    "ge": "de",
    "it": "it",
    "po": "pl",
    "ru": "ru",
    "es": "es",
    "gr": "el",
    "ka": "ka",
}


def get_article_id(path: str | Path) -> str:
    """Return `123` for `any/directory/article123.txt`, and any other id unchanged."""
    name = Path(path).name
    return name[len("article") : -len(".txt")] if name.startswith("article") and name.endswith(".txt") else str(path)
