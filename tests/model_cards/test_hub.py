"""Cards and publishing, with the real Hub client against a Hub on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import tomllib
from importlib.metadata import version

import pytest
from gradio_client import Client
from helpers import ARTICLE, ROOT, run_command, run_without_swaylens
from huggingface_hub import ModelCard, SpaceCard
from loopback_hub import FREE_ACCOUNT, TOKEN, Hub, Repository
from packaging.requirements import Requirement

import swaylens
from swaylens.model_cards.suite import render_bundled_cards
from swaylens.model_cards.writer import render_card

# Several commands in one process, since starting one costs seconds. Prints each one's status and output.
RUN_COMMANDS_SCRIPT = """
import contextlib, io, json, os, sys
from swaylens.cli.main import main
for token, arguments in json.loads(sys.argv[1]):
    os.environ["HF_TOKEN"] = token
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(arguments)
    print(json.dumps([status, out.getvalue(), err.getvalue()]))
"""
USE_AND_FINE_TUNE_SCRIPT = """
import contextlib, io, json, runpy
records = []
for snippet in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()):
        exec(snippet, scope := {})
    records.append(scope["record"])
with contextlib.redirect_stdout(io.StringIO()):
    runpy.run_path(sys.argv[2])["main"]("me/swaylens-en", sys.argv[3], "tuned/en")
print(json.dumps(records))
"""
SYSTEMS_BY_ROUTE = {"en": "tagger", "pl": "cascade", "fr": "span-guided", "es": "plain", "genre": "genre"}


def run_cli_commands(hub, home_directory, *calls):
    calls = [(token, list(map(str, arguments))) for token, arguments in calls]
    lines = run_command(
        [sys.executable, "-c", RUN_COMMANDS_SCRIPT, json.dumps(calls)], env=hub.build_environment(home_directory)
    ).splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def published(checkpoints, tmp_path_factory):
    """A Hub to which a suite of every model class has been pushed, and what the commands printed."""
    suite_directory = tmp_path_factory.mktemp("suite")
    for route, system in SYSTEMS_BY_ROUTE.items():
        (suite_directory / route).symlink_to(checkpoints(system))
    hub = Hub()
    hub.repositories["open/swaylens-en"] = Repository(private=False)
    commit_titles = {"operating.py": "Publish with swaylens", "notes.py": "Add my notes"}
    hub.repositories["free/swaylens-en"] = Repository(True, dict.fromkeys(commit_titles, b"pass"), 2, commit_titles)
    push_arguments = ["push", "me", "--from", suite_directory]
    calls = {
        "dry": ("", ["push", "dry", "--from", suite_directory, "--dry-run"]),
        "no token": ("", push_arguments),
        "read-only token": ("hf_readonlytoken", push_arguments),
        "public": (TOKEN, ["push", "open", "--from", suite_directory]),
        "first": (TOKEN, push_arguments),
        "again": (TOKEN, push_arguments),
        "free account": (TOKEN, ["push", FREE_ACCOUNT, "--from", suite_directory, "--only", "en"]),
        "missing": (TOKEN, ["predict", "--text", "x", "--model", "me/none"]),
    }
    yield hub, dict(zip(calls, run_cli_commands(hub, suite_directory / "home", *calls.values()), strict=True))
    hub.shutdown()


def test_push_is_idempotent_and_creates_private_repositories(published):
    hub, results = published
    assert results["first"][0] == 0, results["first"]
    assert results["again"][:2] == results["first"][:2]
    pushed_repositories = {
        name: repository for name, repository in hub.repositories.items() if name.startswith("me/swaylens")
    }
    assert pushed_repositories.keys() == {"me/swaylens", *(f"me/swaylens-{route}" for route in SYSTEMS_BY_ROUTE)}
    assert all(repository.private and repository.commit_count == 1 for repository in pushed_repositories.values())


def test_push_adds_the_licence_and_removes_only_its_own_stale_files(published):
    repositories = published[0].repositories
    assert repositories["free/swaylens-en"].files.keys() == {*repositories["me/swaylens-en"].files, "notes.py"}
    assert all(b"Apache License" in repositories[name].files["LICENSE"] for name in ("me/swaylens", "me/swaylens-en"))


def test_a_refused_space_is_explained(published):
    status, out, err = published[1]["free account"]
    assert (status, json.loads(out)["repository"], err.count("\n")) == (1, "free/swaylens-en", 1)
    assert "paid plan" in err and "--no-space" in err


def test_a_dry_run_lists_and_uploads_nothing(published):
    hub, results = published
    assert len(results["dry"][1].splitlines()) == 6
    assert not any(name.startswith("dry/") for name in hub.repositories)


@pytest.mark.parametrize(
    ("case", "expected_message"),
    [
        ("no token", "no Hugging Face token"),
        ("read-only token", "has no write access"),
        ("public", "add --public"),
        ("missing", "cannot find or download the model 'me/none'"),
    ],
)
def test_hub_errors_are_one_line_and_omit_the_token(published, case, expected_message):
    status, out, err = published[1][case]
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert expected_message in err
    assert "hf_" not in err


def test_load_without_swaylens_fine_tune_push_and_load_again(published, tmp_path):
    hub, _ = published
    cards = [hub.repositories[f"me/swaylens-{route}"].files["README.md"].decode() for route in SYSTEMS_BY_ROUTE]
    snippets = [re.search(r"```python\n(.*?)```", card, re.DOTALL)[1] for card in cards]
    example = [ROOT / "examples/finetune_with_trainer.py", ROOT / "examples/reviews.csv"]
    env = hub.build_environment(tmp_path / "home")
    records = json.loads(
        run_without_swaylens(USE_AND_FINE_TUNE_SCRIPT, json.dumps(snippets), *example, cwd=tmp_path, env=env)
    )
    assert [record["language"] for record in records] == ["en", "pl", "fr", "es", "en"]
    assert "genre" in records[-1]

    push_arguments = ["push", "me", "--from", tmp_path / "tuned", "--prefix", "tuned", "--no-space", "--public"]
    assert run_cli_commands(hub, tmp_path / "home", (TOKEN, push_arguments))[0][0] == 0
    code = (
        "import transformers as t\nprint(t.pipeline(model='me/tuned-en', trust_remote_code=True)('Text', threshold=0))"
    )
    assert "Scapegoating" in run_without_swaylens(
        code, cwd=tmp_path, env=hub.build_environment(tmp_path / "other", token="")
    )


def test_download_on_a_new_connection_survives_a_huge_timeout(published, tmp_path):
    code = (
        "import huggingface_hub as hub, swaylens.loading.encoders\n"
        "for name in ('README.md', 'config.json'):\n"
        "    print(hub.hf_hub_download('me/swaylens-en', name)); hub.close_session()"
    )
    environment = published[0].build_environment(tmp_path) | {"HF_HUB_ETAG_TIMEOUT": "1500000000"}
    assert run_command([sys.executable, "-c", code], env=environment).strip().endswith("config.json")


def test_the_uploaded_space_has_the_runtime_packages_and_the_project_versions(published):
    files = published[0].repositories["me/swaylens"].files
    packages = {name.split("/")[1] for name in files if name.count("/") > 1}
    assert packages == {"explain", "formats", "int8", "loading", "remote", "reports", "space"}
    metadata = SpaceCard(files["README.md"].decode()).data
    assert (metadata.app_file, metadata.sdk_version) == ("app.py", version("gradio"))
    assert metadata.python_version == (ROOT / ".python-version").read_text().strip()
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    requirements = set(map(Requirement, files["requirements.txt"].decode().splitlines()))
    assert requirements < set(map(Requirement, dependencies)), "reinstall swaylens after editing its dependencies"
    assert {"gradio", "onnxruntime", "torch"} <= {requirement.name for requirement in requirements}


def test_the_uploaded_space_starts_from_its_own_files(published, tagger, tmp_path):
    hub, _ = published
    for name, content in hub.repositories["me/swaylens"].files.items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(content)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # -S disables the import hook of the editable install; PYTHONPATH keeps the libraries importable.
    library_paths = os.pathsep.join(path for path in sys.path if path.endswith("site-packages"))
    env = (
        os.environ
        | hub.build_environment(tmp_path / "home")
        | {"GRADIO_SERVER_PORT": str(port), "PYTHONPATH": library_paths}
    )
    space = subprocess.Popen([sys.executable, "-S", "app.py"], cwd=tmp_path / "space", env=env)
    try:
        for _ in range(600):
            assert space.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.3)
        record = Client(f"http://127.0.0.1:{port}", verbose=False).predict(ARTICLE, api_name="/predict")
    finally:
        space.kill()
    assert record["model"] == "me/swaylens-en"
    assert record["paragraphs"] == swaylens.load(tagger)(ARTICLE)["paragraphs"]


def test_bundled_cards_are_current_and_state_what_is_unevaluated():
    cards = render_bundled_cards()
    assert len(cards) == 10
    for path, text in cards.items():
        assert path.read_text(encoding="utf-8") == text, "run python -m swaylens.model_cards"
        assert bool(ModelCard(text).data.eval_results) != ("not been scored on labelled test data" in text)
        assert ("False findings per 100" in text and "swapping the subject" in text) == (path.stem != "genre")


def test_card_keeps_score_sets_apart_and_states_their_source(tagger):
    config = swaylens.load(tagger).config
    test_entry = config.scores["dev"] | {"is_dev": False}
    config.scores["made up"] = test_entry | {"label_source": "synthetic"}
    card = render_card(config, name="me/model")
    assert not ModelCard(card).data.eval_results
    assert "**Unevaluated in English:**" in card and "rest on model-written text" in card
    assert "`transformers<6,>=5." in card

    config.scores["news"] = test_entry | {"label_source": "model", "micro_f1": 0.5}
    config.scores["PTC"] = test_entry | {"label_source": "human", "micro_f1": 0.25}
    card = render_card(config, name="me/model")
    results = [result for result in ModelCard(card).data.eval_results if result.metric_name == "Micro F1"]
    assert {result.dataset_name: result.metric_value for result in results} == {
        "news (model-labelled)": 0.5,
        "PTC": 0.25,
    }
    assert "rest on people's labels" in card and "rest on model labels on real text" in card


@pytest.mark.parametrize(
    ("record", "expected_name", "expected_base_model"),
    [
        ({}, "org/encoder", "org/encoder"),
        ({"parent": {"bundled_name": "en", "revision": "abc"}}, "the bundled swaylens model en (revision abc)", None),
        ({"parent": {"hub_id": "me/first", "revision": "abc"}}, "me/first (revision abc)", "me/first"),
        ({"recipe": {"encoder": "org/encoder", "start_from": "runs/private"}}, "an earlier swaylens checkpoint", None),
    ],
)
def test_card_names_the_parent(record, expected_name, expected_base_model, tagger):
    config = swaylens.load(tagger).config
    config.training_record = {"recipe": {"encoder": "org/encoder"}, **record}
    card = render_card(config, name="me/model")
    assert f"It is fine-tuned from {expected_name}." in card
    assert ModelCard(card).data.base_model == expected_base_model


def test_card_escapes_user_supplied_names(tagger):
    config = swaylens.load(tagger).config
    config.training_record["corpora"][0]["name"] = "<b>[x](y)|\n# z"
    card = render_card(config, name="me/model")
    assert r"\<b\>\[x\](y)\| \# z" in card
    assert config.training_record["recipe"]["encoder"] not in card
