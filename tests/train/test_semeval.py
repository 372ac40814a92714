"""The SemEval-2023 layout, on small files written for the tests. None of the real data is used."""

import pytest
import torch
import transformers
from helpers import TINY_HYPERPARAMETERS, format_flags, make_genre_rows, make_technique_rows
from tokenizers.pre_tokenizers import Metaspace

import swaylens
from swaylens import SwaylensError
from swaylens.formats.semeval import DIRECTORY_LANGUAGES
from swaylens.remote.documents import Annotation, Document
from swaylens.train.corpora import read_labelled
from swaylens.train.translation import _NLLB_CODES, Translator

TEST_ONLY = ("es", "gr", "ka")


def write_split(directory, split, article_count, seed):
    def append_text(name, text):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with (directory / name).open("a", encoding="utf-8") as file:
            file.write(text)

    append_text(f"{split}-articles-subtask-3/._article1.txt", "\0\5\26")
    for article_id, (row, genre) in enumerate(
        zip(make_technique_rows(article_count, seed), make_genre_rows(article_count, seed), strict=True), 1
    ):
        text = row["text"].replace("\n", "\n\n")
        spans = [
            Annotation(s["label"], *(s[edge] + row["text"].count("\n", 0, s[edge]) for edge in ("start", "end")))
            for s in row["spans"]
        ]
        append_text(f"{split}-articles-subtask-3/article{article_id}.txt", text)
        append_text(f"{split}-articles-subtask-1/article{article_id}.txt", genre["text"])
        if split == "test":
            continue
        append_text(f"{split}-labels-subtask-1.txt", f"{article_id}\t{genre['genre']}\n")
        lines = "".join(f"{article_id}\t{label}\t{start}\t{end}\n" for label, start, end in spans)
        append_text(f"{split}-labels-subtask-3-spans/article{article_id}-labels-subtask-3.txt", lines)
        for index, labels in enumerate(Document(text, annotations=tuple(spans)).get_paragraph_labels()):
            append_text(f"{split}-labels-subtask-3.txt", f"{article_id}\t{2 * index + 1}\t{','.join(sorted(labels))}\n")


@pytest.fixture
def semeval_directory(tmp_path):
    for seed, code in enumerate(DIRECTORY_LANGUAGES):
        for offset, split in enumerate(("test",) if code in TEST_ONLY else ("test", "dev", "train")):
            write_split(tmp_path / "bundle/data" / code, split, 6 if split == "train" else 3, 10 * seed + offset)
    return tmp_path / "bundle"


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    """A tiny, untrained model of NLLB's architecture, with NLLB's tokenizer class and language codes."""
    directory = tmp_path_factory.mktemp("translator")
    letters = [Metaspace().replacement, *"abcdefghijklmnopqrstuvwxyz."]
    vocabulary = {token: index for index, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", *letters])}
    tokenizer = transformers.NllbTokenizer(
        vocab=vocabulary, merges=[], additional_special_tokens=list(_NLLB_CODES.values())
    )
    tokenizer.save_pretrained(directory)
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 1), ("ffn_dim", 8))
    }
    torch.manual_seed(0)
    model = transformers.M2M100ForConditionalGeneration(
        transformers.M2M100Config(vocab_size=len(tokenizer), d_model=8, **sizes)
    )
    model.generation_config.sequence_bias = [[[2], 100.0]]  # It stops at once, and so each sentence stays as it was.
    model.save_pretrained(directory)
    return directory


def test_all_languages_are_read_with_their_spans(semeval_directory):
    documents = read_labelled([semeval_directory], "train")
    assert {document.language for document in documents} == {"en", "fr", "de", "it", "pl", "ru"}
    assert len(documents) == 36
    assert all(document.has_spans for document in documents)
    quotes = {document.text[start:end] for document in documents for _, start, end in document.annotations}
    assert quotes == {"disgraceful", "outrageous", "crooks", "clowns", "our great nation"}
    assert [document.genre for document in read_labelled([semeval_directory / "data/po"], "dev", genre=True)] == [
        "opinion",
        "reporting",
        "satire",
    ]


def test_span_files_with_other_columns_are_refused(semeval_directory):
    (semeval_directory / "data/en/train-labels-subtask-3-spans/article1-labels-subtask-3.txt").write_text(
        "1\t4\t9\tDoubt\n"
    )
    with pytest.raises(SwaylensError, match="line 1: expected four tab-separated columns"):
        read_labelled([semeval_directory], "train")


def test_submission_matches_label_file_format(semeval_directory, tagger, checkpoints, cli):
    directory = semeval_directory / "data/en"
    written = cli("predict", directory / "dev-articles-subtask-3", "--model", tagger, "--format", "semeval").out
    assert written == (directory / "dev-labels-subtask-3.txt").read_text()
    written = cli(
        "predict", directory / "dev-articles-subtask-1", "--model", checkpoints("genre"), "--format", "semeval"
    ).out
    assert written == (directory / "dev-labels-subtask-1.txt").read_text()
    [scores] = cli("evaluate", directory, "--split", "dev", "--model", tagger).records
    assert (scores["micro_f1"], scores["official_macro_f1"]) == (1, 1)


def test_nllb_receives_source_and_target_language(translator):
    model = Translator(str(translator))
    _, options = model._build_generation_options("pl", "ka")
    assert model.tokenizer.convert_ids_to_tokens(options["forced_bos_token_id"]) == "kat_Geor"
    assert "pol_Latn" in model.tokenizer.convert_ids_to_tokens(model.tokenizer("tak")["input_ids"])


@pytest.mark.parametrize(("recipe", "subtask"), [("span-guided", 3), ("genre-shap", 1)])
def test_one_command_trains_every_language(
    recipe, subtask, semeval_directory, encoder, translator, tmp_path, cli, monkeypatch
):
    # The untrained translator leaves the text in English, which the check on its language would refuse.
    monkeypatch.setattr("swaylens.train.translation.identify_language", lambda text: None)
    hyperparameters = TINY_HYPERPARAMETERS | {
        "epochs": 1,
        "pretrain_epochs": int(subtask == 3),
        "shap_examples": 1,
        "encoder": encoder,
        "translator": translator,
    }
    arguments = [
        "train",
        "--recipe",
        recipe,
        "--semeval",
        semeval_directory,
        *format_flags(hyperparameters),
        "-o",
        tmp_path / "out",
    ]
    assert cli(*arguments).status == 0
    for code, language in DIRECTORY_LANGUAGES.items():
        config = swaylens.load(tmp_path / "out" / language).config
        assert config.languages == [language]
        if subtask == 3:
            assert config.model_type == ("swaylens-classifier" if code in TEST_ONLY else "swaylens-span-guided")
        submission = (tmp_path / "out/submissions" / f"{code}-test-subtask-{subtask}.txt").read_text()
        assert {line.split("\t")[0] for line in submission.splitlines()} == {"1", "2", "3"}
    assert cli(*arguments).fails_with("already in use")
    assert "epoch" not in cli(*arguments, "--resume").err


@pytest.mark.parametrize("flags", [[], ["--pretrain-on-test"]])
def test_test_articles_are_pretrained_on_only_on_request(flags, semeval_directory, cli, tmp_path, monkeypatch):
    def report_unlabelled(recipe, *_, **__):
        raise swaylens.SwaylensError(" ".join(recipe.unlabelled))

    monkeypatch.setattr("swaylens.train.semeval_training.train", report_unlabelled)
    message = cli("train", "--recipe", "plain", "--semeval", semeval_directory, *flags, "-o", tmp_path / "out").err
    assert "train-articles" in message
    assert ("test-articles" in message) == bool(flags)
