"""Stated and detected languages, and the model that each text is routed to."""

import textwrap

import pytest

from swaylens import Suite
from swaylens.languages import identify_language, identify_languages
from swaylens.remote.language_codes import parse_language_code

ENGLISH = (
    "The council met on Monday to discuss the new bridge over the river, which has been delayed for three years. "
    "Residents said that they had not been consulted, and asked who would pay for the work if the costs rose again. "
    "The mayor promised to publish the contract before the end of the month and to answer every question in writing. "
)
POLISH = (
    "Rada miasta zebrała się w poniedziałek, aby omówić budowę nowego mostu, która jest opóźniona od trzech lat. "
    "Mieszkańcy twierdzą, że nikt nie pytał ich o zdanie, i chcą wiedzieć, kto zapłaci za kolejne podwyżki kosztów. "
    "Burmistrz obiecał opublikować umowę przed końcem miesiąca i odpowiedzieć na wszystkie pytania na piśmie. "
)


@pytest.fixture(scope="module")
def suite(tagger, checkpoints):
    return Suite({"en": str(tagger), "other": str(checkpoints("plain"))})


@pytest.mark.parametrize(
    ("expected", "tags"),
    [
        ("en", ["English", "eng", "EN_us", " en-GB ", "English (US)"]),
        ("de", ["ger", "deu", "Deutsch", "GERMAN"]),
        ("fr", ["Français", "francais", "fre"]),
        ("el", ["Ελληνικά", "ΕΛΛΗΝΙΚΑ"]),
        ("ru", ["Русский", "rus_Cyrl"]),
        ("ka", ["ქართული", "geo"]),
        ("he", ["iw"]),
        ("no", ["no", "Norwegian"]),
        ("yo", ["yo-NG"]),
        (None, [None, "", " ", "-", "unknown", "NA", "N/A", "und", "nan", "auto"]),
    ],
)
def test_names_codes_and_placeholders_are_parsed(expected, tags):
    assert [parse_language_code(tag) for tag in tags] == [expected] * len(tags)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Stop the steal", "en"),
        ("Make America Great Again", "en"),
        ("Quelle honte !", "fr"),
        ("Isto é uma vergonha", "pt"),
        ("Це ганьба для країни", "uk"),
        ("Ok", None),
        ("12345", None),
        ("", None),
    ],
)
def test_language_of_a_short_text(text, expected):
    assert identify_language(text) == identify_language(text.upper()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ENGLISH * 2 + POLISH * 3 + ENGLISH * 2, ["en", "pl"]),
        (ENGLISH + POLISH * 4 + ENGLISH, ["pl", "en"]),
        ((ENGLISH * 2 + POLISH * 5) * 2 + ENGLISH * 2, ["pl", "en"]),
        (ENGLISH * 200 + POLISH * 150, ["en", "pl"]),
        (f"{ENGLISH}He said: “{POLISH}” {ENGLISH}", ["en"]),
        (ENGLISH * 4 + POLISH + ENGLISH * 4, ["en"]),
    ],
    ids=["embedded", "surrounded", "interleaved", "long", "quotation", "minor"],
)
def test_languages_of_a_mixed_text_are_independent_of_layout(text, expected):
    for variant in (text, text.upper(), textwrap.fill(text, 60)):
        assert identify_languages(variant) == expected


def test_mixed_text_is_routed_to_the_multilingual_model(suite):
    documents = [ENGLISH, ENGLISH * 3 + POLISH * 2, {"text": ENGLISH * 3 + POLISH * 2, "language": "English"}]
    assert [(record["language"], record["model"]) for record in suite(documents)] == [
        ("en", suite.routes[route]) for route in ("en", "other", "en")
    ]


def test_markup_and_addresses_take_no_part_in_detection(suite):
    link = "![](https://example.org/images/the-council-met-on-monday-to-discuss-the-new-bridge-over-the-river.png)\n"
    assert suite(link * 6 + "\n" + POLISH)["language"] == "pl"


def test_title_and_placeholder_take_part_in_detection(suite):
    record = suite({"text": "Ok", "title": "The council has delayed the bridge again", "language": "unknown"})
    assert (record["language"], record["model"]) == ("en", suite.routes["en"])
