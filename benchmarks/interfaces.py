"""Time each feature through Python, the pipeline, the command line and the Space.

python benchmarks/interfaces.py ARTICLES.jsonl.gz [--scale N] [--space-only]

Each row is a new process with a warm cache. Start-up lasts until the first sentence has been scored;
the other times are after that, except on the command line, where every time includes start-up.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, time

from swaylens.formats.readers import read_documents

SENTENCE = "Only a fool would trust these crooks with the future of our country."
CORPUS_ARTICLE_COUNT = 20
SPACE_ARTICLE_COUNT = 100
FEATURES = {"predict": {}, "genre": {"genre": True}, "explain": {"explain": True}}
COMMANDS = {"predict": ["predict"], "genre": ["predict", "--genre"], "explain": ["explain"]}
SWAYLENS = [sys.executable, "-m", "swaylens.cli"]


def read_articles(path, article_count):
    """Return the first 800 words of the first `article_count` articles that are longer."""
    word_lists = (document.text.split(" ") for document in read_documents([path]))
    return list(islice((" ".join(words[:800]) for words in word_lists if len(words) > 800), article_count))


def build_inputs(path):
    """Return one sentence, a paragraph of 50 words, an article of 800, and a corpus of such articles."""
    article, *corpus = read_articles(path, CORPUS_ARTICLE_COUNT + 1)
    return {
        "sentence": [SENTENCE],
        "paragraph": [" ".join(article.split()[:50])],
        "article": [article],
        "corpus": corpus,
    }


def measure_seconds(function):
    start_time = perf_counter()
    function()
    return perf_counter() - start_time


def measure_process(command, **options):
    """Run `command` and return its output, duration in seconds and peak memory in MB."""
    start_time = perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return output, perf_counter() - start_time, usage.ru_maxrss / 1024


def select_inputs(feature, texts):
    """Skip the corpus for `explain`, whose duration is the sum over its articles."""
    return {size: None if (feature, size) == ("explain", "corpus") else batch for size, batch in texts.items()}


def run_child_process(interface, feature, path, checkpoint, launch_time):
    if interface == "pipeline":
        from transformers import pipeline

        predict_texts = pipeline("persuasion-detection", model=checkpoint, trust_remote_code=True)
    else:
        from swaylens import Suite

        suite = Suite()
        options = FEATURES[feature] | ({"technique": "Loaded_Language"} if feature == "explain" else {})

        def predict_texts(texts):
            return suite(texts, **options)

    predict_texts([SENTENCE])
    startup_seconds = time() - float(launch_time)
    texts = select_inputs(feature, json.loads(Path(path).read_text()))
    print(
        json.dumps(
            [startup_seconds, *(batch and measure_seconds(partial(predict_texts, batch)) for batch in texts.values())]
        )
    )


def benchmark_command_line(feature, texts, temporary_directory):
    durations, peak_memory = [], 0
    for batch in select_inputs(feature, texts).values():
        if batch:
            (temporary_directory / "input.jsonl").write_text(
                "".join(json.dumps({"text": text}) + "\n" for text in batch)
            )
            extra_arguments = ["--technique", "Loaded_Language"] if feature == "explain" else []
            _, duration, memory = measure_process(
                [*SWAYLENS, *COMMANDS[feature], *extra_arguments, temporary_directory / "input.jsonl"]
            )
            peak_memory = max(peak_memory, memory)
        durations.append(batch and duration)
    return [durations[0], *durations], peak_memory


def start_space():
    """Return the process of `swaylens demo` and its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    server = subprocess.Popen(
        [*SWAYLENS, "demo", "--port", str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while b"Serving" not in server.stderr.readline():
        assert server.poll() is None
    return server, f"http://127.0.0.1:{port}"


def measure_page_action(page, action, condition):
    """The seconds from the start of `action` to the first frame in which the JavaScript `condition` holds."""
    return measure_seconds(lambda: (action(), page.wait_for_function(condition)))


def build_click_action(page, selector):
    """Playwright's own click first waits for several frames."""
    return lambda: page.evaluate("(selector) => document.querySelector(selector).click()", selector)


def iterate_article_timings(page, articles):
    highlight_durations, panel_durations = [], []
    for text in articles:
        page.get_by_label("Article text").fill(text)
        submit = build_click_action(page, ".editor .primary")
        highlight_durations.append(measure_page_action(page, submit, "!document.querySelector('.results').hidden"))
        page.locator(".facts").get_by_title("Genre").wait_for()
        if page.locator(".tag").count() > 1:
            page.locator(".shap").wait_for()
            select_next = build_click_action(page, "[aria-label='Next finding']")
            panel_durations.append(measure_page_action(page, select_next, "document.querySelector('.shap')"))
        page.get_by_role("link", name="New article").click()
    # The first article loads the genre model.
    for name, durations in (("An article highlighted", highlight_durations), ("A panel with SHAP", panel_durations)):
        yield f"{name}, median of {len(durations) - 1}", median(durations[1:])
        yield f"{name}, slowest", max(durations[1:])


def iterate_corpus_timings(page, articles):
    def upload_rows(rows):
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        file = {"name": "articles.jsonl", "mimeType": "application/json", "buffer": content}
        return partial(page.locator(".upload:visible input").set_input_files, file)

    def build_count_condition(article_count):
        return f"document.querySelector('nav .count')?.textContent === '{article_count}'"

    page.get_by_role("link", name="Corpus").click()
    rows = [{"id": index, "outlet": index % 5, "text": text} for index, text in enumerate(articles)]
    yield f"{len(rows)} articles ranked", measure_page_action(page, upload_rows(rows), build_count_condition(len(rows)))
    yield "Their genres added", measure_seconds(partial(page.locator(".progress").wait_for, state="hidden"))

    # Copies under other ids fill the corpus without more inference. The report reads them, and counts each once.
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON Lines").click()
    records = cycle(map(json.loads, download.value.path().read_bytes().splitlines()))
    upload_rows([next(records) | {"id": index} for index in range(len(rows), 500)])()
    page.wait_for_function(build_count_condition(500))
    steps = {
        "sorted": ("th.name button", "document.querySelector('th.name[aria-sort]')"),
        "a change of strictness": ("[data-key=Strict]", "!document.querySelector('[data-key=Reset]').disabled"),
        "an article opened": ("td.name a", "document.querySelector('.text').checkVisibility()"),
        "the report": ("nav [data-key=report]", "document.querySelector('iframe')?.style.height"),
    }
    for name, (selector, condition) in steps.items():
        yield f"With 500 articles: {name}", measure_page_action(page, build_click_action(page, selector), condition)
    page.get_by_role("link", name="Corpus").click()
    yield "With 500 articles: a reload", measure_page_action(page, page.reload, build_count_condition(500))


def benchmark_space(path):
    """Time the page in a browser on the same cores, with articles of 800 words."""
    from playwright.sync_api import sync_playwright

    articles = read_articles(path, SPACE_ARTICLE_COUNT)
    start_time = perf_counter()
    server, url = start_space()
    print(f"\n| The Space | Seconds |\n|---|---|\n| Start-up | {perf_counter() - start_time:.2f} |")
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(600_000)
            page.goto(url)
            for name, seconds in chain(
                iterate_article_timings(page, articles[:11]), iterate_corpus_timings(page, articles)
            ):
                print(f"| {name} | {seconds:.2f} |", flush=True)
    finally:
        server.terminate()
    print(f"\nThe server's peak memory: {os.wait4(server.pid, 0)[2].ru_maxrss / 1024:.0f} MB")


def benchmark_scaling(texts, count, temporary_directory):
    """Time `count` and 10 times `count` documents, cycling through the corpus's paragraphs."""
    paragraphs = [line for text in texts["corpus"] for line in text.splitlines() if len(line) > 100]
    print("\n| Documents | Seconds | Peak MB |\n|---|---|---|")
    for size in (count, 10 * count):
        rows = (json.dumps({"text": text, "language": "en"}) + "\n" for text in islice(cycle(paragraphs), size))
        (temporary_directory / "many.jsonl").write_text("".join(rows))
        _, duration, memory = measure_process(
            [*SWAYLENS, "predict", temporary_directory / "many.jsonl", "-o", temporary_directory / f"{size}.jsonl"]
        )
        print(f"| {size:,} | {duration:.1f} | {memory:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, help="English articles that no technique model was trained on")
    parser.add_argument("--scale", type=int, default=1500, metavar="N", help="also time N and 10 N documents; 0 skips")
    parser.add_argument("--space-only", action="store_true", help="time only the Space")
    options = parser.parse_args()
    if options.space_only:
        return benchmark_space(options.articles)
    texts = build_inputs(options.articles)

    def print_row(interface, feature, durations, memory):
        cells = " | ".join(f"{duration:.2f}" if duration else "" for duration in durations)
        print(f"| {interface} | {feature} | {cells} | {memory:.0f} |", flush=True)

    with TemporaryDirectory() as directory_name:
        temporary_directory = Path(directory_name)
        (temporary_directory / "texts.json").write_text(json.dumps(texts))
        measure_process([*SWAYLENS, "predict", "--genre", "--text", SENTENCE])
        measure_process([*SWAYLENS, "export", "en", temporary_directory / "en"])
        print(f"`swaylens --help`: {measure_process([*SWAYLENS, '--help'])[1]:.2f} s\n")
        print(f"| Interface | Feature | Start-up | {' | '.join(map(str.title, texts))} | Peak MB |\n{'|---' * 8}|")
        for interface, feature in (*(("Python", feature) for feature in FEATURES), ("pipeline", "predict")):
            arguments = [
                interface,
                feature,
                temporary_directory / "texts.json",
                temporary_directory / "en",
                str(time()),
            ]
            output, _, memory = measure_process([sys.executable, __file__, "--child", *arguments])
            print_row(interface, feature, json.loads(output), memory)
        for feature in FEATURES:
            print_row("Command line", feature, *benchmark_command_line(feature, texts, temporary_directory))
        benchmark_space(options.articles)
        if options.scale:
            benchmark_scaling(texts, options.scale, temporary_directory)


if __name__ == "__main__":
    run_child_process(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main()
