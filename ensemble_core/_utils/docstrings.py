"""Parameters that several classes or functions share are described once."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])
ParamDocs = Mapping[str, tuple[str, str]]  # a parameter's type and its meaning


def with_parameters(param_docs: ParamDocs, **fragments: str) -> Callable[[Documented], Documented]:
    """Fill in a docstring: ``{parameters}`` from its signature, ``{name}`` from fragments."""

    def fill(subject: Documented) -> Documented:
        entries = []
        for name, parameter in inspect.signature(subject).parameters.items():
            kind, meaning = param_docs[name]
            if parameter.default is not parameter.empty:
                kind += f", default={parameter.default!r}"
            entries += [f"{name} : {kind}", textwrap.indent(textwrap.fill(meaning, 88), "    ")]
        text = inspect.cleandoc(subject.__doc__ or "")
        for name, fragment in {"parameters": "\n".join(entries), **fragments}.items():
            text = text.replace(f"{{{name}}}", fragment.strip())
        subject.__doc__ = text
        return subject

    return fill
