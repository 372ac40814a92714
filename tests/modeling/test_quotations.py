"""What counts as quoted. In each case ⟦ and ⟧ enclose it."""

import re
import unicodedata
from random import Random

import pytest

import swaylens
from swaylens.remote.documents import Document
from swaylens.remote.quotations import Quotations

CASES = {
    "en": [
        'He said ⟦"they are crooks"⟧ and left.',
        "⟦“They’re crooks,”⟧ he said, ⟦“and we won’t pay.”⟧",
        "She called it ⟦‘a disgrace’⟧ and ⟦'a farce'⟧.",
        "It's the workers' union of the '90s, and it’s not the players’ fault.",
        "⟦‘The workers’ rights don’t matter,’⟧ he said.",
        "He called them ⟦'crooks'⟧ and ⟦'clowns'⟧ today.",
        "⟦“He told me ‘go home’ and “never return” too,”⟧ she said.",
        'A 5" screen and a 7" screen.',
        "⟦“The first part goes on.⟧\n⟦“The second ends.”⟧\nThe paper disagrees.",
        "⟦'The first part goes on.⟧\n⟦'The second ends.'⟧\nThe paper disagrees.",
        "⟦“The first part goes on.⟧ ⟦“The second ends.”⟧ The paper disagrees.",
        'He said: ⟦"One sentence.\nAnother sentence.\nThe last."⟧\nThe paper disagrees.',
        "He said ⟦“never closed.⟧\nThe paper disagrees.\nShe said ⟦“this”⟧.",
        'He wrote (⟦"...and so on"⟧) and ⟦"I was—"⟧ then stopped.',
        "He said ⟦``they are crooks''⟧ and left.",
        "- Taxes - the worst of them",
        "Rock 'n roll is here.",
    ],
    "fr": [
        "Il a dit ⟦« ce sont des escrocs »⟧, puis ⟦«\u00a0l’État ment\u00a0!\u00a0»⟧ et c'est tout.",
        "⟦« Il parle de “réforme” et de « progrès » ici »⟧, dit-elle.",
        "Il dénonce l'⟦« arrogance »⟧ et l’⟦«injustice»⟧ du pouvoir.",
    ],
    "de": [
        "Er sagte: ⟦„Das sind Gauner“⟧, und ⟦„sie ‚lügen‘ alle“⟧.",
        "Er sagte ⟦»das sind Gauner«⟧ und ⟦«Lügner»⟧ dazu.",
        'Er nannte es ⟦„eine Schande"⟧ und ⟦‚falsch‘⟧ und ⟦›dumm‹⟧.',
    ],
    "it": ["Ha detto ⟦«sono un po' ladri»⟧ e ⟦“l'ho visto”⟧, ma un po' tardi."],
    "pl": [
        "Mówi: ⟦„to »zwykli« oszuści”⟧ i ⟦,,kłamcy''⟧ też.",
        "⟦– To są oszuści⟧ – powiedział minister.",
        "Rząd upadł. ⟦- To hańba⟧ - dodała.",
        "– podatki – za wysokie\nRząd – jak zwykle – milczy.",
    ],
    "ru": [
        "Он сказал: ⟦«это „просто“ воры»⟧, и ушёл.",
        "⟦«Это сделал «Газпром»⟧, — заявил он.",
        "⟦— Это позор,⟧ — сказал он.",
    ],
    "es": ["Dijo ⟦«son unos “ladrones”»⟧ y ⟦“¿por qué?”⟧.", "⟦«Primera parte.\n»Segunda parte»⟧.\nEl diario discrepa."],
    "el": ["Είπε ⟦«είναι σ' αυτό απατεώνες»⟧ και απ' ό,τι ξέρω έφυγε."],
    "ka": ["მან თქვა: ⟦„ისინი თაღლითები არიან“⟧ და ⟦,,მატყუარები”⟧ წავიდა."],
}


@pytest.mark.parametrize(("language", "marked"), [(code, case) for code, cases in CASES.items() for case in cases])
def test_quotation_marks_of_each_language(language, marked):
    for saved in (marked, unicodedata.normalize("NFD", marked).replace("\n", "\r\n\r\n").replace("⟦", "\u200b⟦")):
        text = re.sub("[⟦⟧]", "", saved)
        document = Document(text)
        spans = [
            document.prose.mapping.map_to_source(*span) for span in Quotations.from_document(document, language).spans
        ]
        assert [text[start:end] for start, end in spans] == re.findall("⟦(.*?)⟧", saved, re.DOTALL)


def test_random_marks_give_ordered_spans_and_the_majority_decides():
    rng = Random(0)
    for _ in range(500):
        text = "".join(rng.choices(["Ab", "s", " ", " ", "\n", ". ", " – ", *"\"'“”„«»‘’‚,`"], k=40))
        quotations = Quotations(Document(text).paragraphs, "pl")
        edges = [edge for span in quotations.spans for edge in span]
        assert edges == sorted(set(edges)) and all(0 <= edge <= len(text) for edge in edges)
        quoted_positions = {position for start, end in quotations.spans for position in range(start, end)}
        start, end = sorted(rng.sample(range(len(text) + 1), 2))
        assert quotations.is_span_quoted(start, end) == (
            2 * len(quoted_positions & set(range(start, end))) > end - start
        )


def test_spans_have_a_quoted_flag(tagger):
    record = swaylens.load(tagger)('The crooks met on monday.\nThe council voted for " a disgraceful bridge ".')
    spans = [span for line in record["paragraphs"] for finding in line["techniques"] for span in finding["spans"]]
    assert [span["quoted"] for span in spans] == [False, True]
