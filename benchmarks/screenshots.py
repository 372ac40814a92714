"""Screenshots of the Space at 1366 and 390 pixels, in both themes. `space.png` is the README's.

python benchmarks/screenshots.py OUTPUT_DIRECTORY [--corpus ARTICLES.jsonl] [--url URL]
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

#: Each view's suffix, with its viewport and colour scheme.
SCREENS = {
    "": ({"width": 1366, "height": 768}, "light"),
    "-dark": ({"width": 1366, "height": 768}, "dark"),
    "-phone": ({"width": 390, "height": 844}, "light"),
    "-phone-dark": ({"width": 390, "height": 844}, "dark"),
}


def capture_views(context, url, output_directory, corpus_path):
    page = context.new_page()
    page.goto(url)
    routes = {}
    for name, example in (("space", "Editorial"), ("right-to-left", "Arabic")):
        page.get_by_role("button", name=example).click()
        page.locator(".shap").wait_for()
        page.locator(".facts").get_by_title("Genre").wait_for()
        routes[name] = page.url
        page.get_by_role("link", name="New article").click()
    if corpus_path:
        page.locator(".editor input[type=file]").set_input_files(corpus_path)
        page.locator("tbody tr").first.wait_for()
        expect(page.locator(".progress")).to_be_hidden(timeout=600_000)
        routes |= {view: f"{url}#{view}" for view in ("corpus", "report")}
    for suffix, (viewport, color_scheme) in SCREENS.items():
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        for name, route in routes.items():
            page.goto(route)
            if "#article" in route:
                page.locator(".tag").first.click()
                page.locator(".shap").wait_for()
            elif name == "report":
                page.frame_locator("iframe").locator("h1").wait_for()
            page.mouse.move(0, 0)
            page.screenshot(path=output_directory / f"{name}{suffix}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--corpus", type=Path, help="also capture the corpus and report views of these articles")
    parser.add_argument("--url", help="a running `swaylens demo` (default: start one)")
    options = parser.parse_args()
    options.output_directory.mkdir(parents=True, exist_ok=True)
    if not options.url:
        from swaylens.space.server import serve
        from swaylens.space.service import Service
        from swaylens.suite import Suite

        options.url = serve(Service(Suite())).local_url
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()
        context.set_default_timeout(120_000)
        capture_views(context, options.url, options.output_directory, options.corpus)


if __name__ == "__main__":
    main()
