"""The JSON export of Telegram Desktop."""

from collections.abc import Iterator
from typing import Any

from .rows import Row


def find_chats(value: Row) -> list[Row]:
    """The chats of the export of one chat or of an account. Any other object has none."""
    chats = value["chats"].get("list") if isinstance(value.get("chats"), dict) else [value]
    return list(filter(_is_chat, chats)) if isinstance(chats, list) else []


def build_message_rows(chat: Row) -> Iterator[Row]:
    """Yield the messages that have text, without service messages."""
    for message in chat["messages"]:
        parts = message.get("text") or ""
        text = "".join(map(_format_entity, parts)) if isinstance(parts, list) else str(parts)
        if message.get("type") == "message" and text.strip():
            message.pop("text_entities", None)  # A second copy of the text.
            yield message | {"text": text, "channel": chat.get("name")}


def _is_chat(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and str(value.get("type")).endswith(("_channel", "group", "_chat", "saved_messages"))
        and isinstance(value.get("messages"), list)
        and all(isinstance(message, dict) and "type" in message for message in value["messages"])
    )


def _format_entity(entity: Any) -> str:
    if not isinstance(entity, dict):
        return str(entity)
    text = str(entity.get("text", ""))
    if entity.get("type") == "blockquote":
        return "\n" + "".join(f"> {line}\n" for line in text.splitlines())
    return "" if entity.get("type") in ("pre", "code") else text
