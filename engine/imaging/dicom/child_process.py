"""Runs a converter so that it never outlives this process, and cannot write after a clean-up."""

import os
import subprocess

_MOST_SECONDS = 600
# Runs a command, and kills it when its standard input closes, as it does however this process ends.
_TIED_TO_US = ("sh", "-c", 'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@"', "sh")


def run_tied(command: list[str]) -> str:
    """Returns what the command printed, which may quote a patient's details."""
    if os.name == "posix":  # Windows has no sh, so there a converter may outlive a killed process
        command = [*_TIED_TO_US, *command]
    watched, held = os.pipe()
    try:
        return subprocess.run(
            command,
            stdin=watched,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
            timeout=_MOST_SECONDS,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        return f"Error: no result after {_MOST_SECONDS} seconds"
    finally:
        os.close(watched)
        os.close(held)
