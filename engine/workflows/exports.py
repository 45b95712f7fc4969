"""Files that a user asks a command for."""

from pathlib import Path

from db.files import write_whole


def save_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text.encode())
