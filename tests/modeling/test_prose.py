"""Sentences, and findings that do not depend on how the text was saved."""

import csv
import textwrap
from pathlib import Path
from random import Random

import pytest
import regex
from helpers import ARTICLE, CUES, EDGE_CASE_TEXTS, NEUTRAL_WORDS

import swaylens
from swaylens.findings import count_words, filter_findings, list_findings, rebuild_document
from swaylens.remote.documents import Document
from swaylens.remote.prose import WORD
from swaylens.remote.repetition import compute_repetition_levels
from swaylens.remote.thresholds import resolve_thresholds

CASES = Path(__file__).parent / "cases"


@pytest.fixture(scope="module")
def detector(tagger):
    return swaylens.load(tagger)


@pytest.fixture(scope="module")
def english():
    return swaylens.load("en")


def read_case(name):
    return (CASES / name).read_text(encoding="utf-8")


def list_sentences(text):
    return [sentence.text for sentence in Document(text).sentences]


def summarize_findings(text, record):
    """Each finding's label, score and words, whatever lines they lie on."""
    return sorted(
        (
            finding.label,
            finding.score,
            finding.is_quoted,
            regex.findall(r"\w+", " ".join(text[s["start"] : s["end"]] for part in finding.parts for s in part.spans)),
        )
        for finding in list_findings(record)
    )


def make_random_paragraph(rng):
    words = [*NEUTRAL_WORDS, *(cue for cues in CUES.values() for cue in cues), "Monday", "Dr. Lee", "well-known", "12,"]
    return " ".join(
        "The " + " ".join(rng.choices(words, k=rng.randint(2, 25))) + rng.choice([" town.", " river?", ' "bridge."'])
        for _ in range(rng.randint(1, 6))
    )


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. A. Okafor met Sen. Lee in the U.S. Senate on Jan. 3.", "They left the U.S.", "The end came."],
        ['"Why?" he asked.', '"Go!"', "She went... and stayed."],
        ["Das gilt z.B. am 3. März.", "»Warum?«"],
        ["Il a dit « pourquoi ? »", "Personne ne sait."],
        ["Γιατί έφυγε;", "Δεν ξέρω."],
        ["ის წავიდა.", "რატომ?"],
        ["لماذا؟", "لا أعرف."],
    ],
)
def test_sentence_boundaries(sentences):
    assert list_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Library closes\nThe council voted on Tuesday to close it.", None),
        ("Three demands:\n- lower taxes\n- more buses", None),
        ("Mayor Resigns After Vote\nBridge Opens Next Monday\nFerry Fares Rise Once More", None),
        ("The first half\n\nof a sentence.", ["The first half", "of a sentence."]),
        ("They met in the hall of the\nMarsh Lane library.", ["They met in the hall of the Marsh Lane library."]),
        ("A well-\nknown dis\u00ad\ngrace.", ["A well-known disgrace."]),
        ("他走了。为什么？", ["他走了。", "为什么？"]),
        ("It ended in May.“Why,” he said.The end.", ["It ended in May.", "“Why,” he said.", "The end."]),
        ("See https://a.example/vile-traitors?x=1 or a@b.example now.", ["See or now."]),
        ("![vile](x.png)\n\n# Title\nA [link](https://a.example/b) is **bold**.", ["Title", "A link is bold."]),
        ("Before.\n```py\nkill(all)\n```\n| Year | Loss |\n|---|---|\n\nAfter.\n* * *\n12", ["Before.", "After."]),
        ("Results.\nNorth 1,200 45%\nSouth East 980 38%\nThat is all.", ["Results.", "That is all."]),
        ("<p>One &amp; <b>two</b></p><script>var x</script><p>If a < b > c</p>", ["One & two", "If a < b > c"]),
        ("IRMÃ» AND SÃO stay.", None),
    ],
)
def test_only_prose_is_read(text, expected):
    assert list_sentences(text) == (expected or text.split("\n"))


def test_word_count_follows_unicode_word_boundaries():
    text = "Don't pay 1,000.50 to the well-known U.S. firm: 他走了 हिन्दी भाषा, naïve."
    expected = [word for word in regex.split(r"(?V1w)\b", text) if regex.search(r"\w", word)]
    assert WORD.findall(text) == expected


def test_rewrapping_paragraphs_changes_no_finding(detector):
    for seed in range(40):
        rng = Random(seed)
        paragraphs = [make_random_paragraph(rng) for _ in range(4)]
        wrapped = [textwrap.fill(paragraph, rng.randint(30, 120)) for paragraph in paragraphs]
        texts = ["\n\n".join(paragraphs), "\n\n".join(wrapped).replace("\n", "\r\n"), " ".join(paragraphs)]
        records = detector(texts)
        expected, *others = map(summarize_findings, texts, records)
        assert expected and others == [expected, expected], seed
        assert len({record["word_count"] for record in records}) == 1


def test_spans_lie_on_their_lines_and_quote_the_words_that_were_read(detector):
    fragments = [
        *EDGE_CASE_TEXTS,
        *NEUTRAL_WORDS,
        "crooks",
        "\n",
        "\r\n\r\n",
        "<p>",
        "&amp;",
        "http://a.example/b",
        ".",
    ]
    for seed in range(60):
        rng = Random(seed)
        text = " ".join(rng.choices(fragments, k=30))
        record = detector(text, threshold=0)
        assert [line["text"] for line in record["paragraphs"]] == [line.text for line in Document(text).paragraphs]
        assert rebuild_document(record).paragraphs == Document(text).paragraphs
        for finding in list_findings(record):
            sentence_start, sentence_end = record["sentences"][finding.sentence]
            for paragraph, spans in finding.parts:
                for span in spans:
                    assert max(paragraph["start"], sentence_start) <= span["start"] < span["end"]
                    assert span["end"] <= min(paragraph["end"], sentence_end)
                    words = text[span["start"] : span["end"]]
                    assert words == words.strip()


def test_a_span_across_a_line_break_is_on_both_lines_and_counts_once(detector):
    text = "The council voted money for our\ngreat nation. The crooks met. Some crooks voted."
    record = detector(text)
    assert [sorted(finding["label"] for finding in line["techniques"]) for line in record["paragraphs"]] == [
        ["Flag_Waving"],
        ["Flag_Waving", "Name_Calling-Labeling"],
    ]
    assert [(label, words) for label, _, _, words in summarize_findings(text, record)] == [
        ("Flag_Waving", ["our", "great", "nation"]),
        ("Name_Calling-Labeling", ["crooks"]),
        ("Name_Calling-Labeling", ["crooks"]),
    ]


def test_filtering_a_record_equals_predicting_with_the_higher_threshold(english):
    text = read_case("story-wrapped.txt")
    for options in ({}, {"threshold": 0.5}):
        operating_point = resolve_thresholds(english.config, "en", **options)
        assert filter_findings(english(text, threshold=0.02), operating_point) == english(text, **options)


def test_a_title_has_findings_of_its_own(detector):
    plain, titled, repeated = detector(
        [ARTICLE, {"text": ARTICLE, "title": "The clowns\nmet"}, {"text": ARTICLE, "title": "The council met"}]
    )
    assert titled["paragraphs"] == plain["paragraphs"]
    [finding] = [finding for finding in list_findings(titled) if finding.is_in_title]
    [(_, [span])] = finding.parts
    assert titled["title"][span["start"] : span["end"]] == "clowns"
    assert titled["word_count"] == plain["word_count"] + 3
    assert "title_paragraph" not in repeated


def test_records_without_sentences_count_by_line(detector):
    record = detector('The crooks met. Some crooks voted.\n"A disgraceful bridge."')
    expected_counts = count_words(record)
    del record["word_count"], record["unquoted_word_count"], record["sentences"]
    for span in (span for line in record["paragraphs"] for finding in line["techniques"] for span in finding["spans"]):
        del span["sentence"], span["sentence_score"], span["quoted"]
    assert [finding.is_quoted for finding in list_findings(record)] == [False, True]
    assert count_words(record) == expected_counts == (9, 6)


@pytest.mark.parametrize("name", ["story-one-line.txt", "story-wrapped.txt", "story.srt"])
def test_each_layout_of_the_story_gets_the_same_findings(english, name):
    reference, text = read_case("story.txt"), read_case(name)
    assert summarize_findings(text, english(text)) == summarize_findings(reference, english(reference))


def test_capitals_are_read_in_ordinary_case(english):
    text = "Trump's FBI chief said, \"It is a disgrace that I can't go to Paris.\""
    assert english.processor.tokenize([text.upper()]) == english.processor.tokenize([text])
    reference, capitals = (english(read_case(name)) for name in ("story.txt", "story-capitals.txt"))
    expected, actual = ({(f.sentence, f.label): f.score for f in list_findings(r)} for r in (reference, capitals))
    # The case of some words cannot be restored, which can move a score across its threshold.
    differing_keys = expected.keys() ^ actual.keys()
    assert len(differing_keys) <= 1 < len(expected)
    assert all((expected | actual)[key] < reference["thresholds"][key[1]] + 0.03 for key in differing_keys)


def test_tags_entities_and_mojibake_do_not_hide_quotations(english):
    with (CASES / "text-variants.csv").open(encoding="utf-8", newline="") as file:
        findings = {record["id"]: list_findings(record) for record in english(list(csv.DictReader(file)))}
    assert all(group and all(finding.is_quoted for finding in group) for group in findings.values())
    for name in ("html-fragment", "mojibake", "missing-spaces"):
        assert [finding[:3] for finding in sorted(findings[name])] == [f[:3] for f in sorted(findings["reference"])]


@pytest.mark.parametrize(
    "text",
    [
        "The crooks met.\n\n> The clowns\n> voted.\n\nThe crooks voted.",
        "<p>The crooks met.</p><blockquote><p>The clowns voted.</p></blockquote><p>The crooks voted.</p>",
        "The crooks met.\nThe clowns voted. — Jo Sample (@sample_account) March 2, 2026\nThe crooks voted.",
    ],
)
def test_block_quotations_and_embedded_posts_are_quoted(detector, text):
    quoted = {words[0]: is_quoted for _, _, is_quoted, words in summarize_findings(text, detector(text))}
    assert (quoted["crooks"], quoted["clowns"]) == (False, True)


def test_repetition_levels_count_words_and_phrases_through_the_article():
    texts = ["They failed us here.", "They failed us again, failed."]
    offsets = [[match.span() for match in WORD.finditer(text)] for text in texts]
    assert compute_repetition_levels(texts, offsets) == [[9, 10, 9, 0], [13, 14, 13, 0, 6]]
