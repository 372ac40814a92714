"""Convert an element tree to paragraphs. It may contain HTML elements or those of trafilatura's output."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lxml import html

from .prose import Block

_IGNORED_TAGS = {"code", "figcaption", "graphic", "iframe", "noscript", "script", "style", "svg", "template", "title"}
_QUOTE_TAGS = {"blockquote", "quote"}
_CELL_TAGS = {"td", "th", "cell"}
_BLOCK_TAGS = {
    *_QUOTE_TAGS,
    *_CELL_TAGS,
    *("p", "div", "section", "article", "header", "footer", "figure", "pre", "hr", "table"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "head", "li", "dt", "dd", "ul", "ol", "list", "item"),
}


def parse_html_fragment(markup: str) -> list[Block]:
    """The paragraphs of markup that has no boilerplate, such as a feed's item."""
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    return extract_blocks(html.document_fromstring(f"<body>{markup}".encode(errors="replace"), parser))


def extract_blocks(root: Any) -> list[Block]:
    blocks = []
    for is_boundary, group in groupby(_walk_text(root), key=lambda fragment: fragment is None):
        if not is_boundary:
            fragments = [fragment for fragment in group if fragment is not None]
            # Two consecutive line breaks separate paragraphs.
            texts = re.split(r"\n *\n", "".join(fragment.text for fragment in fragments))
            blocks += [fragments[0]._replace(text=text) for text in texts if text.strip()]
    return blocks


def _walk_text(root: Any) -> Iterator[Block | None]:
    """Yield text fragments with their style, and None at each paragraph boundary."""
    stack: list[tuple[Any, Block]] = [(root, Block(""))]
    while stack:
        node, style = stack.pop()
        if node is None:
            yield None
        elif isinstance(node, str):
            yield style._replace(text=re.sub(r"\s+", " ", node))
        elif node.tag in ("br", "lb"):
            yield style._replace(text="\n")
        elif isinstance(node.tag, str) and node.tag not in _IGNORED_TAGS:
            style = Block(
                "",
                is_quoted=style.is_quoted or node.tag in _QUOTE_TAGS,
                is_title=style.is_title or node.tag == "h1" or node.get("rend") == "h1",
                is_table_cell=style.is_table_cell or node.tag in _CELL_TAGS,
            )
            children = [node.text or "", *(item for child in node for item in (child, child.tail or ""))]
            if node.tag in _BLOCK_TAGS:
                children = [None, *children, None]
            elif node.tag == "q":
                children = ["“", *children, "”"]
            stack += [(child, style) for child in reversed(children)]
