"""Remove what is not prose from a text, and decode the characters that an export has escaped or damaged."""

import html
import re
from contextlib import suppress

from .normalization import CharSpan, MappedText

# UTF-8 that was decoded as Windows-1252. Its five undefined bytes are kept as control characters, or lost.
_CP1252_CHARACTERS = [bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256)]
_CONTINUATION = f"[{''.join(_CP1252_CHARACTERS[0x80:0xC0])}]"
_MOJIBAKE = re.compile(f"[ÂÃÄÅÎÏÐÑ]{_CONTINUATION}|[áâ]{_CONTINUATION}{{2}}|ðŸ{_CONTINUATION}{{2}}|â€\ufffd?")
# Upper-case words that end in one of those letters also precede a quotation mark or a no-break space.
_MOJIBAKE_EVIDENCE = re.compile(f"â€|áƒ|[a-z][ÂÃÄÅ]{_CONTINUATION}|(?:[ÎÏÐÑ]{_CONTINUATION}){{2}}")
_ENTITY = re.compile(r"&(?:amp;)?(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,8});")

_HIDDEN_ELEMENT = re.compile(r"<!--(?:(?!<!--).)*?-->|<(script|style|pre)\b(?:(?!<\1\b).)*?</\1>", re.I | re.S)
_BLOCK_TAG = re.compile(
    r"</?(?:p|br|hr|div|h[1-6]|[uo]l|li|t[rdh]|table|tbody|thead|blockquote|figure|figcaption|article|section|body|html)"
    r"(?:\s[^<>]*|/)?>",
    re.I,
)
_INLINE_TAG = re.compile(
    r"</?(?:[abiu]|em|strong|span|font|img|su[bp]|small|cite|code|iframe|time|mark)(?:\s+[\w-]+=[^<>]*|\s?/)?>", re.I
)
_BLOCK_QUOTE = re.compile(r"<blockquote\b(?:(?!<blockquote\b).)*?</blockquote>|^ *>.*?$", re.I | re.S | re.M)
_QUOTE_PREFIX = re.compile(r"^ *>[> ]*", re.M)

_LINE_END = re.compile(r"\r\n?")
_CODE_BLOCK = re.compile(r"^(```|~~~)[\w+-]* *$(?:(?!^\1).)*^\1 *$", re.S | re.M)
# With the blank line before it, since a sentence continues from one cue to the next.
_SUBTITLE_CUE = re.compile(r"(?:\A(?:WEBVTT.*\n+)?|\n\n)(?:\d+\n)?[\d:]{4,8}[,.]\d{3} --> [\d:]{4,8}[,.]\d{3}.*")
_NUMBER = r"[-+−$€£(]?\d[\d.,:/]*+[%)]?"
_FIGURE_ROW = rf"(?:[^\s\d|]++[ \t]++){{0,4}}(?:{_NUMBER}(?<![,.])(?:[ \t]++|$)){{2,}}+$"
_TABLE = re.compile(rf"^ *\|.*\| *$|^ *{_FIGURE_ROW}(?:\n *{_FIGURE_ROW})+", re.M)

_IMAGE = re.compile(r"!\[[^\[\]\n]*\]\([^()\n]*\)")
_LINK_MARKUP = re.compile(r"\[(?=[^\[\]\n]*\]\((?:\w+:|[/#.]))|\]\((?:\w+:|[/#.])[^()\n]*\)")
_ADDRESS = re.compile(
    r"(?:\b(?:https?://|www\.|pic\.twitter\.com/)[^\s<>\"”»]*[\w/]|(?<![\w.+-])[\w.+-]++@[\w-]+\.[\w.-]*\w)", re.I
)
_MARKDOWN_MARK = re.compile(r"^(?:#+|[*•·▪]) |\*\*(?=\w)(?<![\w*]..)|(?<=[\w.!?:])\*\*(?![\w*])", re.M)


def decode_characters(text: MappedText) -> MappedText:
    # Every match has one of these characters, and the substring tests are faster than the pattern.
    if any(character in text.text for character in "€ƒÂÃÄÅÎÏÐÑ") and _MOJIBAKE_EVIDENCE.search(text.text):
        text = text.replace(_MOJIBAKE, _repair_mojibake)
    return text.replace(_ENTITY, lambda match: html.unescape(match[0].replace("&amp;", "&"))).replace(_LINE_END, "\n")


def _repair_mojibake(match: re.Match[str]) -> str:
    if match[0].rstrip("\ufffd") == "â€":  # The last byte of a closing quotation mark was lost.
        return "”"
    with suppress(UnicodeDecodeError):
        return bytes(map(_CP1252_CHARACTERS.index, match[0])).decode()
    return match[0]


def find_block_quotes(text: MappedText) -> list[CharSpan]:
    """The source ranges of `blockquote` elements, and of lines that start with `>`."""
    if ">" not in text.text:
        return []
    return [text.map_to_source(*match.span()) for match in _BLOCK_QUOTE.finditer(text.text)]


def remove_block_markup(text: MappedText) -> MappedText:
    """Remove tags, code, subtitle cues and tables, which are recognized by the source's own lines."""
    if ">" in text.text:
        text = text.replace(_HIDDEN_ELEMENT, "\n\n").replace(_BLOCK_TAG, "\n\n").replace(_INLINE_TAG, "")
        text = text.replace(_SUBTITLE_CUE, "").replace(_QUOTE_PREFIX, "")
    if "```" in text.text or "~~~" in text.text:
        text = text.replace(_CODE_BLOCK, "")
    return text.replace(_TABLE, "")


def remove_inline_markup(text: MappedText) -> MappedText:
    """Remove images, link targets, web and e-mail addresses and Markdown's marks from unwrapped paragraphs."""
    if "](" in text.text:
        text = text.replace(_IMAGE, "").replace(_LINK_MARKUP, "")
    # The substring tests are many times faster than the patterns, which most articles do not match.
    lower_case_text = text.text.lower()
    if any(part in lower_case_text for part in ("://", "www.", "@", "pic.twitter")):
        text = text.replace(_ADDRESS, "")
    return text.replace(_MARKDOWN_MARK, "") if any(mark in text.text for mark in "#*•·▪") else text
