"""Choices that stay as they were made. What is not there is said to be missing, and never replaced."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from engine.errors import InputError
from pages.widgets.remembered import remember, remembered

_TITLES = "Overview Cases Compare Correct Present Benchmark Supervoxels Features Diagnosis Models"
PAGES = {title: f"pages/{title.lower()}.py" for title in _TITLES.split()}
_MOST_DIGITS = 9


class NotThereError(InputError):
    """The address names something that is not there."""

    def __init__(self, label: str, name: str, missing: Sequence[str]) -> None:
        quoted = ", ".join(f"'{value}'" for value in missing)
        super().__init__(
            f"{label}: {quoted} is not available here. It may have been deleted. Choose another."
        )
        self.name = name
        self.missing = missing

    def remove_from_address(self) -> None:
        others = [value for value in st.query_params.get_all(self.name) if value not in self.missing]
        if others:
            st.query_params[self.name] = others
        else:
            st.query_params.pop(self.name, None)


def addressed(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[str],
    name: str,
    *,
    pinned: bool = False,
    resets: Sequence[str] = (),
    **more: Any,
) -> str:
    """Return the choice of one option, the first by default. It is kept in the address under `name`.

    `pinned` writes the default there too, for options whose first may change. `resets` names the choices
    that depend on this one, and start afresh when the user changes it.
    """
    key = f"address-{name}"
    chosen = st.query_params.get(name, options[0])
    if pinned and name not in st.query_params:
        st.query_params[name] = chosen
    st.session_state[key] = chosen if chosen in options else None
    widget(label, options, key=key, on_change=_write_address, args=(name, key, resets), **more)
    if chosen not in options:
        raise NotThereError(label, name, [chosen])
    return chosen


def addressed_several(
    label: str,
    options: Sequence[str],
    name: str,
    default: Sequence[str],
    *,
    kept: bool = False,
    may_be_empty: bool = False,
    **more: Any,
) -> list[str]:
    """Return the choice of some options, which is kept in the address.

    Clearing it brings `default` back, unless it `may_be_empty`. `kept` also keeps it for when the user
    comes back from another page; the options must then be numbers.
    """
    key = f"address-several-{name}"
    linked = kept_in_address(name, options) if kept else st.query_params.get_all(name)
    chosen = list(dict.fromkeys(linked or default))
    st.session_state[key] = [value for value in chosen if value in options]

    def changed() -> None:
        values = st.session_state[key]
        st.query_params[name] = "" if may_be_empty and not values else values
        if kept:
            remember(name, ".".join(values))

    st.multiselect(label, options, key=key, on_change=changed, **more)
    if missing := [value for value in linked if value and value not in options]:
        raise NotThereError(label, name, missing)
    return list(st.session_state[key])


def kept_in_address(name: str, options: Sequence[str]) -> list[str]:
    """Return the numbers under `name` in the address, or else those that were last there."""
    values = st.query_params.get_all(name)
    if not values:
        values = [value for value in remembered(name).split(".") if value in options]
        if values:
            st.query_params[name] = values
    remember(name, ".".join(value for value in values if value in options))
    return values


def _write_address(name: str, key: str, resets: Sequence[str]) -> None:
    if st.session_state[key] is None:
        return
    address = {other: st.query_params.get_all(other) for other in st.query_params if other not in resets}
    st.query_params.from_dict(address | {name: st.session_state[key]})


def number_in_address(name: str) -> int | None:
    value = st.query_params.get(name)
    if not value:
        return None
    if not value.isdecimal() or len(value) > _MOST_DIGITS:
        raise NotThereError(name.capitalize(), name, [value])
    return int(value)


def kept_choice(label: str, options: Sequence[str], key: str, **more: Any) -> str:
    """Return a form's choice of one option, the first at first. It holds for as long as the tab is open."""
    stored = f"kept-{key}"
    chosen: str = st.session_state.setdefault(stored, options[0])
    st.session_state[key] = chosen if chosen in options else None

    def changed() -> None:
        if st.session_state[key] is not None:
            st.session_state[stored] = st.session_state[key]

    st.selectbox(label, options, key=key, on_change=changed, **more)
    if chosen not in options:
        raise InputError(f"{label}: '{chosen}' is no longer available. Choose another.")
    return chosen
