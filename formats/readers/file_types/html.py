"""A saved web page: one document per file."""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import Any, BinaryIO

from trafilatura import bare_extraction, extract_metadata, load_html

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..decoding import convert_parser_errors, decode_markup, read_document_bytes
from ..markup import extract_blocks
from ..options import ReadOptions
from ..prose import Block, build_document

_BOILERPLATE_TAGS = ("aside", "nav", "footer", "form")
_BOILERPLATE_CLASS = re.compile(
    "comment|related|recommend|sidebar|teaser|promo|newsletter|advert|sponsor|footer|author|caption|share|meta", re.I
)


def read_html(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    markup = decode_markup(read_document_bytes(stream), options.encoding)
    yield extract_article(markup, name)


@convert_parser_errors("a readable web page")
def extract_article(markup: str, document_id: str, *, url: str | None = None, **columns: Any) -> Document:
    """Extract the article without the page's boilerplate. Offsets refer to the extracted text."""
    if (tree := load_html(markup)) is None:
        raise SwaylensError("no article was found in this page")
    # trafilatura converts both of these to block quotations.
    for element in tree.xpath("//pre[not(.//code)]"):
        element.tag = "p"
    for element in tree.xpath("//q"):
        element.tag, element.text, element.tail = "span", f"“{element.text or ''}", f"”{element.tail or ''}"
    # Its fallback extractors, in turn, lose the markup of block quotations.
    quoted_keys = {
        _get_text_key(block.text) for element in tree.iter("blockquote") for block in extract_blocks(element)
    }
    # An extensive search takes any year on the page, such as the copyright's, for the date.
    metadata = extract_metadata(deepcopy(tree), url, {"extensive_search": False, "original_date": True})
    blocks = _extract_body(tree)
    if _merge_split_containers(tree, blocks):
        blocks = _extract_body(tree)
    blocks = [block._replace(is_quoted=block.is_quoted or _get_text_key(block.text) in quoted_keys) for block in blocks]
    columns = {
        "date": metadata.date,
        "site": metadata.sitename or metadata.hostname,
        "url": url or metadata.url,
        **columns,
    }
    return build_document(blocks, document_id, metadata.title, **columns)


def _extract_body(tree: Any) -> list[Block]:
    # `with_metadata` would also run py3langid, which writes a temporary file.
    article: Any = bare_extraction(tree, include_comments=False)
    if not article or not (blocks := extract_blocks(article.body)):
        raise SwaylensError("no article was found in this page")
    return blocks


def _merge_split_containers(tree: Any, blocks: list[Block]) -> bool:
    """Merge the containers of an article that adverts split: trafilatura extracts only one. Return whether any was."""
    extracted_keys = {_get_text_key(block.text) for block in blocks}
    extracted_lengths: Counter[Any] = Counter()
    for paragraph in tree.iter("p"):
        if (key := _get_text_key(paragraph.text_content())) in extracted_keys:
            extracted_lengths[paragraph.getparent()] += len(key)
    container = max(extracted_lengths, key=extracted_lengths.__getitem__, default=None)
    if container is None or container.tag not in ("div", "section"):
        return False
    scope = next(container.iterancestors("article", "main"), list(islice(container.iterancestors(), 3))[-1])
    parts = [element for element in scope.iter("div", "section") if _is_article_part(element, container)]
    if all(part in extracted_lengths for part in parts):
        return False
    children = [child for part in parts for child in part if child not in parts and container not in child.iter()]
    container[:] = children
    return True


def _is_article_part(element: Any, container: Any) -> bool:
    """Whether `element` has paragraphs, the class of `container` or a variant of it, and is not boilerplate."""
    if element is container:
        return True
    container_ancestors = set(container.iterancestors())
    if element.find("p") is None or element in container_ancestors or container in element.iterancestors():
        return False
    for ancestor in {element, *element.iterancestors()} - container_ancestors:
        names = f"{ancestor.get('class', '')} {ancestor.get('id', '')}"
        if ancestor.tag in (*_BOILERPLATE_TAGS, "article") or _BOILERPLATE_CLASS.search(names):
            return False
    name, container_name = (_get_container_name(item) for item in (element, container))
    if name and container_name:
        return name.startswith(container_name) or container_name.startswith(name)
    return element.getparent() is container.getparent() and name == container_name


def _get_container_name(element: Any) -> str:
    return (element.get("itemprop") or element.get("class") or element.get("id") or "").strip().rstrip("0123456789")


def _get_text_key(text: str) -> str:
    return re.sub(r"\W+", "", text)
