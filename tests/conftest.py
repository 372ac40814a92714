"""Tiny but real encoders, a small written corpus, and checkpoints trained on it."""

import json
import os

import pytest
import torch

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

from helpers import TINY_HYPERPARAMETERS, make_encoder, make_genre_rows, make_technique_rows, write_rows

import swaylens.int8  # noqa: F401  Disables the telemetry of onnxruntime, which some tests import directly.
from swaylens.cli.main import main
from swaylens.train.recipe import load_recipe
from swaylens.train.training import train

torch.set_num_threads(1)  # Tiny models run faster on one.


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return str(make_encoder("roberta", tmp_path_factory.mktemp("encoder")))


def write_splits(directory, make_rows, train_size):
    for seed, (split, size) in enumerate({"train": train_size, "dev": 12, "test": 12}.items()):
        write_rows(directory / f"{split}.jsonl", make_rows(size, seed))
    return directory


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_splits(tmp_path_factory.mktemp("corpus"), make_technique_rows, 60)


@pytest.fixture(scope="session")
def genre_corpus(tmp_path_factory):
    return write_splits(tmp_path_factory.mktemp("genres"), make_genre_rows, 180)


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory, encoder, corpus, genre_corpus):
    """A function from a shipped recipe's name to the directory of its tiny checkpoint, trained once."""
    root = tmp_path_factory.mktemp("checkpoints")

    def get_checkpoint(name):
        if not (root / name).exists():
            data = genre_corpus if name.startswith("genre") else corpus
            hyperparameters = TINY_HYPERPARAMETERS | (
                {"epochs": 24} if name == "tagger" else {}
            )  # Most tests rely on its findings.
            train(load_recipe(name, **hyperparameters, encoder=encoder, train=[str(data)], ablation=True), root / name)
        return root / name

    return get_checkpoint


@pytest.fixture(scope="session")
def tagger(checkpoints):
    return checkpoints("tagger")


@pytest.fixture
def cli(capsys):
    """Run a command in this process. The result has `status`, `out`, `err` and `records`."""

    class Result:
        def __init__(self, *arguments):
            capsys.readouterr()
            try:
                self.status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                self.status = stop.code
            self.out, self.err = capsys.readouterr()

        @property
        def records(self):
            assert self.status == 0, self.err
            return [json.loads(line) for line in self.out.split("\n") if line]

        def fails_with(self, *words):
            assert self.status and not self.out
            [line] = self.err.splitlines()
            return line.startswith("swaylens: ") and all(word in line for word in words)

    return Result
