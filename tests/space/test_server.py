"""The endpoint, the page's operations, and what the server retains."""

import gc
import json
import tempfile
import tomllib
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from time import sleep

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from helpers import ARTICLE, ROOT
from playwright.sync_api import expect

import swaylens
from swaylens.findings import list_findings
from swaylens.formats.readers import ReadOptions
from swaylens.space.api import PageApi
from swaylens.space.articles import filter_to_level
from swaylens.space.strictness import DEFAULT_STRICTNESS
from swaylens.space.uploads import read_upload


def test_gradio_is_pinned_to_the_tested_minor_version():
    major, minor, *_ = version("gradio").split(".")
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"gradio~={major}.{minor}.0" in dependencies


def test_concurrent_clients_receive_matching_records(server_url, tagger):
    texts = [f"Client {client_index}: " + "the crooks voted. " * client_index for client_index in range(4)]
    with ThreadPoolExecutor(4) as pool:
        records = list(
            pool.map(lambda text: Client(server_url, verbose=False).predict(text, api_name="/predict"), texts)
        )
    assert [record["paragraphs"] for record in records] == [
        record["paragraphs"] for record in swaylens.load(tagger)(texts)
    ]


def test_api_rejects_unlisted_models_and_file_inputs(server_url, checkpoints, service):
    client = Client(server_url, verbose=False)
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/predict"]
    unlisted_model = str(checkpoints("plain"))
    with pytest.raises(AppError, match="choose one of these models"):
        client.predict("Text.", unlisted_model, api_name="/predict")
    with pytest.raises(swaylens.SwaylensError, match="does not have the model"):
        PageApi(service).explain_passage(unlisted_model, None, "Text.", "Doubt", 0.5, "en")
    assert unlisted_model not in service.suite.detectors

    file_payload = {"data": [{"path": f"{server_url}config", "meta": {"_type": "gradio.FileData"}}]}
    for route, expected_status in (("call/predict", 400), ("upload", 404)):
        request = urllib.request.Request(
            f"{server_url}gradio_api/{route}", json.dumps(file_payload).encode(), {"Content-Type": "application/json"}
        )
        with pytest.raises(urllib.error.HTTPError) as error_info:
            urllib.request.urlopen(request)
        assert error_info.value.code == expected_status


@pytest.mark.parametrize("threshold", [0.0002, 0.4])
def test_levels_are_nested_and_the_default_equals_the_prediction(service, tagger, monkeypatch, threshold):
    detector = service.get_detector(str(tagger))
    monkeypatch.setattr(detector.config, "threshold", threshold)
    monkeypatch.setattr(detector.config, "language_thresholds", {})
    monkeypatch.setattr(detector.config, "threshold_factors", {"Flag_Waving": 0.5})
    fields = {"id": "a", "text": ARTICLE, "title": "The clowns voted"}
    [article] = PageApi(service).score_documents([fields], str(tagger))
    assert filter_to_level(article, DEFAULT_STRICTNESS) == detector(fields)
    levels = [
        {(finding.is_in_title, finding.sentence, finding.label) for finding in list_findings(record)}
        for record in (filter_to_level(article, strictness) for strictness in range(4))
    ]
    assert levels[0] >= levels[1] >= levels[2] >= levels[3] > set()
    assert [sum(count for _, count in counts) for counts in article["label_counts"]] == list(map(len, levels))


def test_malformed_records_and_reviews_are_listed_and_the_rest_is_read(service, tagger):
    def read_rows(*rows):
        return read_upload(service, "\n".join(map(json.dumps, rows)).encode(), "a.jsonl", ReadOptions())

    record = swaylens.load(tagger)(ARTICLE)
    changes = [{"paragraphs": 3}, {"columns": [1]}, {"genre": "x"}, {"sentences": []}, {"error": "b: too short"}]
    changes.append({"genre": {"label": "opinion", "scores": {}}})
    upload = read_rows(record, *(record | change for change in changes), {"text": ARTICLE})
    assert (len(upload.articles), len(upload.error_messages)) == (1, 7)

    review = {"text": "One.\nTwo.", "spans": [], "rejected_labels": [[], []]}
    changes = [{"rejected_labels": [[]]}, {"spans": [{"label": "Doubt", "start": 0, "end": 99}]}, {"spans": [1]}]
    upload = read_rows(*[review] * 501, *(review | change for change in changes))
    assert (len(upload.documents), len(upload.error_messages)) == (501, 3)


def test_server_retains_no_article_text(workbench, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    marker = "".join(["zebra", "crossing"])
    workbench.upload_files({"a.jsonl": [{"text": f"The {marker} crooks voted.", "path": "a column of the input"}]})
    workbench.download_file("Excel")
    workbench.open_view("Report")
    expect(workbench.page.frame_locator("iframe").locator("body")).to_contain_text(marker)
    workbench.open_view("Article")
    workbench.submit_text(f"The {marker} clowns voted.")
    expect(workbench.panel.locator(".shap")).to_contain_text(marker)
    workbench.page.goto("about:blank")

    sleep(1)
    gc.collect()
    # The garbage collector may not track a dict of only strings, so also search the referents of dicts.
    referents = gc.get_referents(*gc.get_objects())
    referents += gc.get_referents(*(referent for referent in referents if type(referent) is dict))
    assert not [
        referent for referent in referents if type(referent) is str and marker in referent and referent is not marker
    ]
    assert not list(tmp_path.iterdir())
