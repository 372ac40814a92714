"""The Gradio page: one component that the modules in `assets/` fill, and the `/predict` endpoint."""

import hashlib
import json
from pathlib import Path
from typing import Any

import gradio as gr

from swaylens.formats.highlighting import DISCLAIMER, GROUP_COLOURS, GROUP_NAMES, get_group_index
from swaylens.formats.readers import INPUT_FORMATS
from swaylens.formats.writers import OUTPUT_FORMATS
from swaylens.remote.errors import SwaylensError
from swaylens.reports.correction import MIN_VALIDATION_COUNT
from swaylens.reports.sampling import DEFAULT_SAMPLE_SIZE
from swaylens.techniques import TECHNIQUES

from .api import MAX_BATCH_SIZE, PageApi
from .service import MAX_CHARACTER_COUNT, Service
from .strictness import DEFAULT_STRICTNESS, STRICTNESS_LEVELS
from .uploads import MAX_ARTICLE_COUNT, MAX_CORPUS_CHARACTER_COUNT, MAX_UPLOAD_BYTES

ASSETS_DIRECTORY = Path(__file__).parent / "assets"
_EXAMPLE_PATHS = sorted((Path(__file__).parent / "examples").glob("*.txt"))


def build_assets_route() -> str:
    """The route contains a hash of the assets, so that a browser never mixes the cached modules of two releases."""
    content = b"".join(path.read_bytes() for path in sorted(ASSETS_DIRECTORY.rglob("*.*")))
    return f"/swaylens-{hashlib.sha256(content).hexdigest()[:12]}"


def build_page(service: Service, assets_route: str) -> gr.Blocks:
    api = PageApi(service)

    def handle_request(request_json: str) -> str:
        return api.handle_request(request_json)

    def predict(text: str, model: str = "", genre: bool = False, precision: float = 0) -> dict:
        """The prediction record for a text. `model` is one of the page's choices; `precision` 0 asks for none."""
        try:
            return dict(service.predict(text, model, genre=genre, precision=precision or None))
        except SwaylensError as error:
            raise gr.Error(str(error), print_exception=False) from None

    with gr.Blocks(title="swaylens", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(
            html_template='<div id="workbench"></div>',
            js_on_load=f"""import(new URL(".{assets_route}/main.js", document.baseURI)).then(({{ startWorkbench }}) =>
                startWorkbench(element.querySelector("#workbench"), server.handle_request, JSON.parse(props.settings)))
            """,
            apply_default_css=False,
            server_functions=[handle_request],
            settings=json.dumps(_build_settings(service)),
        )
        gr.api(predict, api_name="predict")
    return page


def _build_settings(service: Service) -> dict[str, Any]:
    return {
        "disclaimer": DISCLAIMER,
        "techniques": [
            {**technique._asdict(), "group_index": get_group_index(label)} for label, technique in TECHNIQUES.items()
        ],
        "groups": [{"name": name, "colour": colour} for name, colour in zip(GROUP_NAMES, GROUP_COLOURS, strict=True)],
        "strictness_levels": [{"name": level.name, "description": level.description} for level in STRICTNESS_LEVELS],
        "default_strictness": DEFAULT_STRICTNESS,
        "models": service.model_choices,
        "has_genre_model": service.genre_model is not None,
        "input_extensions": list(INPUT_FORMATS),
        "output_extensions": {name: entry.extensions[0] for name, entry in OUTPUT_FORMATS.items() if entry.extensions},
        "examples": {path.stem.partition("-")[2]: path.read_text(encoding="utf-8") for path in _EXAMPLE_PATHS},
        "default_sample_size": DEFAULT_SAMPLE_SIZE,
        "min_validation_count": MIN_VALIDATION_COUNT,
        "max_article_count": MAX_ARTICLE_COUNT,
        "max_batch_size": MAX_BATCH_SIZE,
        "max_character_count": MAX_CHARACTER_COUNT,
        "max_corpus_character_count": MAX_CORPUS_CHARACTER_COUNT,
        "max_upload_bytes": MAX_UPLOAD_BYTES,
    }
