"""Whether cutting an article to 250 words turns it into satire.

python benchmarks/genre_length.py GENRE_DIRECTORY
"""

import argparse
from random import Random

import swaylens
from swaylens.cli.process import prepare_process
from swaylens.train.corpora import read_labelled

MAX_WORD_COUNT = 250
ARTICLE_COUNT = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default="genre")
    options = parser.parse_args()
    prepare_process()
    detector = swaylens.load(options.model)
    documents = read_labelled([options.corpus], "test", genre=True)
    long_texts = [d.text for d in documents if d.genre != "satire" and len(d.text.split()) > MAX_WORD_COUNT]
    long_texts = Random(0).sample(long_texts, min(len(long_texts), ARTICLE_COUNT))
    for name, texts in (
        ("Whole", long_texts),
        (f"First {MAX_WORD_COUNT} words", [" ".join(text.split()[:MAX_WORD_COUNT]) for text in long_texts]),
    ):
        satire_count = sum(record["genre"]["label"] == "satire" for record in detector.stream(texts))
        print(f"{name}: {satire_count} of {len(texts)} opinion and reporting articles are called satire", flush=True)


if __name__ == "__main__":
    main()
