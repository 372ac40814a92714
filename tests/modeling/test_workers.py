"""The code that feeds a GPU, run on the CPU: worker processes, and batches of fixed shapes."""

import multiprocessing
from functools import partial

import pytest
from helpers import ARTICLE, EDGE_CASE_TEXTS, SYSTEMS, make_technique_rows

import swaylens
from swaylens.cli import prediction
from swaylens.remote import inputs, torch_detector
from swaylens.workers import WorkerPool

ROWS = [*make_technique_rows(12, 5), {"text": ARTICLE, "title": "The crooks"}, {"id": "no text"}, *EDGE_CASE_TEXTS]


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(inputs, "_BATCH_CHARACTER_COUNT", 500)
    monkeypatch.setattr(torch_detector, "_GPU_BATCH_TOKEN_COUNT", 200)


@pytest.fixture
def suite(tagger, checkpoints):
    return swaylens.Suite({"other": str(tagger), "genre": str(checkpoints("genre"))}, arithmetic="fp32")


def test_workers_give_the_records_of_the_suite_after_an_error_and_an_abandoned_stream(suite):
    with WorkerPool(suite, 2) as pool:
        with pytest.raises(swaylens.SwaylensError, match="between 0 and 1"):
            list(pool.stream([ARTICLE], threshold=2))
        stream = pool.stream(ROWS)
        next(stream)
        stream.close()
        assert list(pool.stream(ROWS, genre=True, threshold=0.3)) == list(suite.stream(ROWS, genre=True, threshold=0.3))
        assert list(pool.stream([])) == []
    assert not multiprocessing.active_children()


def test_a_killed_worker_raises_an_error(suite):
    with WorkerPool(suite, 1) as pool:
        [worker] = multiprocessing.active_children()
        worker.kill()
        with pytest.raises(swaylens.SwaylensError, match="worker process ended"):
            list(pool.stream(ROWS))


def test_predict_continues_a_long_input_in_workers(cli, tagger, monkeypatch):
    arguments = ["predict", "--model", tagger, *(f"--text={row['text']}" for row in make_technique_rows(12, 5))]
    expected = cli(*arguments).records
    worker_counts = [1]
    monkeypatch.setattr(prediction, "_get_worker_count", lambda _: worker_counts.pop())
    assert cli(*arguments).records == expected
    assert not worker_counts


@pytest.mark.parametrize("system", SYSTEMS)
def test_gpu_batches_have_one_shape_per_length_and_give_the_same_scores(checkpoints, system):
    detector = swaylens.load_checkpoint(checkpoints(system), arithmetic="fp32")
    articles = [row["text"].splitlines() for row in make_technique_rows(4, 5)]
    expected = detector.score_segments(articles)
    masks = []
    detector.model.register_forward_pre_hook(
        lambda _, __, options: masks.append(options["attention_mask"]), with_kwargs=True
    )
    score_batches = partial(detector._score_gpu_batches, has_fixed_shapes=True)
    detector.score_windows = lambda windows, **_: score_batches(windows)
    for scores, expected_scores in zip(detector.score_segments(articles), expected, strict=True):
        assert scores.labels == pytest.approx(expected_scores.labels, abs=1e-5)
        for tokens, expected_tokens in zip(scores.tokens, expected_scores.tokens, strict=True):
            assert tokens == pytest.approx(expected_tokens, abs=1e-5)
    assert len({mask.shape for mask in masks}) == len({mask.shape[1] for mask in masks})
    assert not any(mask.all() for mask in masks)
