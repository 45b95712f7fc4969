"""A widget for each field of some settings."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, get_args

import streamlit as st
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo


def choose_settings(settings: type[BaseModel], prefix: str) -> dict[str, Any]:
    """They are kept in the address, and are left for the caller to check."""
    chosen = {}
    for name, field in settings.model_fields.items():
        key = f"{prefix}.{name}"
        st.session_state[key] = _value_in_address(key, field)
        widget = _widget_for(field)
        label = field.title or name.capitalize()
        chosen[name] = widget(label, key=key, help=field.description, on_change=_remember, args=(key,))
    return chosen


def _value_in_address(key: str, field: FieldInfo) -> Any:
    """Or else the default."""
    kind: Any = field.annotation
    adapter = TypeAdapter(kind)
    with suppress(KeyError, ValidationError):
        return adapter.validate_python(st.query_params[key])
    return adapter.validate_python(field.default)


def _widget_for(field: FieldInfo) -> Callable[..., Any]:
    if field.annotation is bool:
        return st.checkbox
    if field.annotation is str:
        return st.text_input
    if field.annotation is float:
        return partial(st.number_input, format="%g", step=0.1)
    if field.annotation is int:
        steps = [rule.multiple_of for rule in field.metadata if hasattr(rule, "multiple_of")]
        return partial(st.number_input, step=steps[0] if steps else 1)
    return partial(st.selectbox, options=get_args(field.annotation))


def _remember(key: str) -> None:
    st.query_params[key] = str(st.session_state[key])
