"""A widget for each field of some settings."""

from contextlib import suppress
from functools import partial
from typing import Any, get_args

import streamlit as st
from pydantic import BaseModel, TypeAdapter, ValidationError


def choose_settings(settings: type[BaseModel], prefix: str) -> dict[str, Any]:
    """They are kept in the address, and are left for the caller to check."""
    chosen = {}
    for name, field in settings.model_fields.items():
        kind: Any = field.annotation
        key, value = f"{prefix}.{name}", kind(field.default) if kind is float else field.default
        with suppress(KeyError, ValidationError):
            value = TypeAdapter(kind).validate_python(st.query_params[key])
        st.session_state[key] = value
        widget: Any = {
            bool: st.checkbox,
            str: st.text_input,
            int: partial(
                st.number_input,
                step=next((one.multiple_of for one in field.metadata if hasattr(one, "multiple_of")), 1),
            ),
            float: partial(st.number_input, format="%g", step=0.1),
        }.get(kind) or partial(st.selectbox, options=get_args(kind))
        chosen[name] = widget(
            field.title or name.capitalize(),
            key=key,
            help=field.description,
            on_change=_remember,
            args=(key,),
        )
    return chosen


def _remember(key: str) -> None:
    st.query_params[key] = str(st.session_state[key])
