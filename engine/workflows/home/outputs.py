"""Files that a user asks a command for."""

from pathlib import Path

from db.files import write_whole


def save_text(path: Path, text: str) -> None:
    save_bytes(path, text.encode())


def save_bytes(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
