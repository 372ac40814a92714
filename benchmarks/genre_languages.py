"""How far genres agree across languages, on the same articles translated by people.

python benchmarks/genre_languages.py DATA/parallel/test.jsonl.gz
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import swaylens
from swaylens.cli.process import prepare_process
from swaylens.formats.readers import read_documents
from swaylens.languages import SUITE_LANGUAGES


def compare_genres(articles, model):
    detector = swaylens.load(model)
    predicted_genres = {
        language: np.array([record["genre"]["label"] for record in detector.stream(articles[language])])
        for language in SUITE_LANGUAGES
    }
    matches_english = np.array([labels == predicted_genres["en"] for labels in predicted_genres.values()])
    unanimous_count, article_count = matches_english.all(0).sum(), matches_english.shape[1]
    print(f"\nThe same genre in all nine languages: {unanimous_count} of {article_count} articles\n")
    print("| Language | Same as English | Opinion | Reporting | Satire |\n|---|---|---|---|---|")
    for (language, labels), matches in zip(predicted_genres.items(), matches_english, strict=True):
        print(
            f"| {language} | {matches.mean():.2f} | "
            + " | ".join(str((labels == genre).sum()) for genre in detector.config.labels)
            + " |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, help="the dev half is training data of the bundled model")
    parser.add_argument("--model", default="genre")
    options = parser.parse_args()
    prepare_process()
    articles = defaultdict(list)
    for document in sorted(read_documents([options.articles]), key=lambda document: document.id):
        articles[document.language].append(document)
    compare_genres(articles, options.model)


if __name__ == "__main__":
    main()
