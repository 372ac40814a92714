"""The server, the browser and the page of the Space's tests."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from swaylens.space.server import serve
from swaylens.space.service import Service
from swaylens.suite import Suite

expect.set_options(timeout=20_000)


class Workbench:
    """The page, with the steps that many tests share."""

    MARKUP = "<img src=x onerror=alert(1)> ${alert(2)} {{value}} &amp;"

    def __init__(self, page):
        self.page = page
        self.highlights = page.locator(".text mark")
        self.tags = page.locator(".text .tag")
        self.panel = page.get_by_role("complementary", name="Finding")
        self.article_names = page.locator("tbody td.name")

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def open_view(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()

    def submit_text(self, text):
        if self.page.get_by_role("link", name="New article").is_visible():
            self.page.get_by_role("link", name="New article").click()
        self.page.get_by_label("Article text").fill(text)
        self.click_button("Find techniques")
        expect(self.page.get_by_role("button", name="Reading…")).to_be_hidden()

    def select_highlight(self, text):
        self.highlights.get_by_text(text, exact=True).click()

    def decide_finding(self, text, button_name):
        self.select_highlight(text)
        self.click_button(button_name)
        expect(self.panel.get_by_role("button", name=button_name)).to_have_attribute("aria-pressed", "true")

    def add_finding(self, first_words, last_words, label):
        """Select from the start of `first_words` to the end of `last_words`, and add them."""
        self.page.evaluate(
            """([firstWords, lastWords]) => {
                const findText = (words) => {
                    const walker = document.createTreeWalker(document.querySelector(".text"), NodeFilter.SHOW_TEXT);
                    while (!walker.nextNode().data.includes(words));
                    return [walker.currentNode, walker.currentNode.data.indexOf(words)];
                };
                const [endNode, endIndex] = findText(lastWords);
                getSelection().setBaseAndExtent(...findText(firstWords), endNode, endIndex + lastWords.length);
            }""",
            [first_words, last_words],
        )
        self.page.get_by_label("Technique to add").select_option(label)
        self.click_button("Add finding")
        expect(self.page.get_by_label("Technique to add")).to_be_hidden()

    def expect_tags(self, *descriptions):
        expect(self.tags).to_have_count(len(descriptions))
        for index, description in enumerate(descriptions):
            expect(self.tags.nth(index)).to_have_attribute("aria-label", description)

    def upload_files(self, contents, *, wait=True):
        """`contents` maps each file name to bytes, or to a list of rows."""
        files = [
            {
                "name": name,
                "mimeType": "application/octet-stream",
                "buffer": content if isinstance(content, bytes) else "\n".join(map(json.dumps, content)).encode(),
            }
            for name, content in contents.items()
        ]
        self.open_view("Corpus")
        self.page.locator(".upload:visible input").set_input_files(files)
        if wait:
            expect(self.page.locator(".progress")).to_be_hidden(timeout=60_000)

    def download_file(self, button_name):
        """Return the file's name and bytes."""
        with self.page.expect_download() as download:
            self.click_button(button_name)
        return download.value.suggested_filename, download.value.path().read_bytes()

    def download_rows(self, button_name):
        return [json.loads(line) for line in self.download_file(button_name)[1].splitlines()]

    def forget_everything(self):
        with self.page.expect_event("load"):
            self.click_button("Forget everything")
        expect(self.page.get_by_label("Article text")).to_be_visible()


@pytest.fixture(scope="session")
def markup_checkpoint(tagger, tmp_path_factory):
    """A checkpoint whose label is markup."""
    checkpoint_directory = shutil.copytree(tagger, tmp_path_factory.mktemp("markup") / "model")
    config = (checkpoint_directory / "config.json").read_text()
    (checkpoint_directory / "config.json").write_text(config.replace("Name_Calling-Labeling", f"={Workbench.MARKUP}"))
    return str(checkpoint_directory)


@pytest.fixture(scope="session")
def service(tagger, markup_checkpoint, checkpoints):
    suite = Suite({"en": str(tagger), "other": str(tagger), "genre": str(checkpoints("genre"))})
    service = Service(suite, [str(tagger)], lazy_models=[markup_checkpoint])
    service.warm_up()
    return service


@pytest.fixture(scope="module")
def server_url(service):
    server = serve(service)
    assert server.local_url.startswith("http://127.0.0.1:")
    yield server.local_url
    server.close()


@pytest.fixture(scope="module")
def browser_context():
    """Shared, so that Gradio's scripts stay cached. Playwright's event loop must end before other modules run."""
    with sync_playwright() as playwright:
        executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
        # No host name resolves, so a request for anything but the server fails without leaving the machine.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=executable_path, args=arguments)
        yield browser.new_context(viewport={"width": 1366, "height": 768})


@pytest.fixture
def open_workbench(browser_context):
    """A function that opens a tab. A script error, an alert or a third-party request fails the test."""
    unexpected_events, urls = [], set()

    def handle_dialog(dialog):
        if dialog.type != "confirm":
            unexpected_events.append(dialog.message)
        dialog.accept()

    def open_tab(url):
        urls.add(url)
        page = browser_context.new_page()
        page.on("dialog", handle_dialog)
        page.on("pageerror", record_error)
        page.on("request", lambda request: request.url.startswith((url, "blob:", "data:")) or record_request(request))
        page.goto(url)
        expect(page.get_by_label("Article text")).to_be_visible()
        return Workbench(page)

    def record_error(error):
        if error.name != "Error":  # The page throws a plain Error for a message that it displays.
            unexpected_events.append(error)

    def record_request(request):
        unexpected_events.append(request.url)

    yield open_tab
    browser_context.set_offline(False)
    session = browser_context.new_cdp_session(browser_context.pages[0])
    for page in browser_context.pages[1:]:
        page.close()
    browser_context.pages[0].goto("about:blank")
    for url in urls:
        session.send("Storage.clearDataForOrigin", {"origin": url.rstrip("/"), "storageTypes": "indexeddb"})
    browser_context.pages[0].close()
    assert not unexpected_events


@pytest.fixture
def workbench(open_workbench, server_url):
    return open_workbench(server_url)
