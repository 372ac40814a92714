"""Whether the same words get the same findings when an article is hard-wrapped, on one line or in capitals.

python benchmarks/layout_invariance.py DATA/news/test.jsonl.gz
"""

import argparse
import re
import textwrap
from bisect import bisect_left
from itertools import islice
from pathlib import Path

from swaylens import Suite
from swaylens.findings import count_words, list_findings
from swaylens.formats.readers import read_documents

LAYOUTS = {
    "Hard-wrapped at 72 columns": lambda text: "\n".join(textwrap.fill(line, 72) for line in text.splitlines()),
    "On one line": lambda text: " ".join(text.split()),
    "In capitals": lambda text: "".join(c.upper() if len(c.upper()) == 1 else c for c in text),
}


def list_labelled_words(text, record):
    """Pairs of a technique and a word's index. Words are runs of letters and digits, which no layout splits."""
    starts = [match.start() for match in re.finditer(r"\w+", text)]
    return {
        (finding["label"], index)
        for paragraph in record["paragraphs"]
        for finding in paragraph["techniques"]
        for span in finding["spans"]
        for index in range(bisect_left(starts, span["start"]), bisect_left(starts, span["end"]))
    }


def score_articles(suite, texts):
    """The labelled words of all articles, and the findings per 1,000 words."""
    records = suite(texts)
    words = {(i, *word) for i, record in enumerate(records) for word in list_labelled_words(texts[i], record)}
    finding_count = sum(len(list_findings(record)) for record in records)
    return words, 1000 * finding_count / sum(count_words(record)[0] for record in records)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("--count", type=int, default=30)
    options = parser.parse_args()
    texts = [document.text for document in islice(read_documents([options.articles]), options.count)]
    suite = Suite()
    expected_words, expected_rate = score_articles(suite, texts)
    print("| Layout | Agreement | Findings per 1,000 words | Change |\n|---|---|---|---|")
    print(f"| As saved | | {expected_rate:.1f} | |")
    for name, change_layout in LAYOUTS.items():
        words, rate = score_articles(suite, [change_layout(text) for text in texts])
        agreement = 2 * len(words & expected_words) / (len(words) + len(expected_words))
        print(f"| {name} | {agreement:.3f} | {rate:.1f} | {rate / expected_rate - 1:+.1%} |", flush=True)


if __name__ == "__main__":
    main()
