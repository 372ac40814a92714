"""Serve the page with Gradio's session storage, file uploads and URL fetching disabled."""

import json
import os
from typing import Any

import gradio as gr
from gradio.state_holder import SessionState, StateHolder
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .page import ASSETS_DIRECTORY, build_assets_route, build_page
from .service import MAX_CHARACTER_COUNT, Service

_MAX_REQUEST_BYTES = 16 * 2**20
# The page sends an upload in base64, and a whole corpus's records for a report.
_MAX_PAGE_REQUEST_BYTES = 128 * 2**20
_PAGE_ROUTE = "/component_server"
_FILE_ROUTES = ("/upload", "/file", "/proxy", "/run-history", "/deep_link")


def serve(service: Service, *, host: str = "127.0.0.1", port: int | None = None) -> gr.Blocks:
    """Start the server in a thread. The page that is returned has `local_url`, `block_thread` and `close`."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    assets_route = build_assets_route()
    page = build_page(service, assets_route)
    app, _, _ = page.launch(
        server_name=host,
        server_port=port,
        share=False,
        quiet=True,
        prevent_thread_lock=True,
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
        footer_links=["api"],
        # Use system fonts, since Gradio loads its default fonts from a third-party host.
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        app_kwargs={
            "middleware": [Middleware(_FileBlockingMiddleware)],
            "routes": [Mount(assets_route, StaticFiles(directory=ASSETS_DIRECTORY))],
        },
    )
    app.state_holder = _StatelessHolder()
    app.state_holder.set_blocks(page)
    _clear_processed_requests(page)
    return page


def _clear_processed_requests(page: gr.Blocks) -> None:
    """Clear each event's data after processing, since Gradio's queue references it until the next request."""
    process_events = page._queue.process_events

    async def process_and_clear_events(events: list[Any], *arguments: Any, **options: Any) -> None:
        try:
            await process_events(events, *arguments, **options)
        finally:
            for event in events:
                event.data = event.request = None

    page._queue.process_events = process_and_clear_events  # type: ignore[method-assign]


class _StatelessHolder(StateHolder):
    """Return a new state on each access; Gradio's default stores every component's value per session."""

    def __getitem__(self, session_id: str) -> SessionState:
        return SessionState(self.blocks)


class _FileBlockingMiddleware:
    """Reject file routes and file inputs, for which Gradio would store an upload or fetch a path or URL."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        route = scope["path"].removeprefix("/gradio_api")
        max_body_bytes = _MAX_PAGE_REQUEST_BYTES if route.startswith(_PAGE_ROUTE) else _MAX_REQUEST_BYTES
        if route.startswith(_FILE_ROUTES):
            return await _build_error_response(404, "this server stores and serves no files")(scope, receive, send)
        body, has_more_body = bytearray(), True
        while has_more_body:
            message = await receive()
            body += message.get("body", b"")
            has_more_body = message.get("more_body", False)
            if len(body) > max_body_bytes:
                error_message = f"the text is too long: the limit here is {MAX_CHARACTER_COUNT:,} characters"
                return await _build_error_response(413, error_message)(scope, receive, send)
        if _has_file_reference(body):
            return await _build_error_response(400, "send the text itself, not a file or a URL")(scope, receive, send)
        pending_messages: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay_request() -> Message:
            return pending_messages.pop() if pending_messages else await receive()

        await self.app(scope, replay_request, send)


def _has_file_reference(body: bytearray) -> bool:
    json_objects: list[dict[str, Any]] = []
    try:
        json.loads(body or b"null", object_hook=json_objects.append)
    except (ValueError, RecursionError):
        return True
    return any("path" in json_object for json_object in json_objects)


def _build_error_response(status_code: int, error_message: str) -> JSONResponse:
    return JSONResponse({"error": error_message, "detail": error_message}, status_code)
