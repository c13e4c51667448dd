"""Parameters that several classes share are described once."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

Class = TypeVar("Class", bound=type)
Glossary = Mapping[str, tuple[str, str]]  # a parameter's type and its meaning


def with_parameters(glossary: Glossary, **fragments: str) -> Callable[[Class], Class]:
    """Fill in a class docstring: ``{parameters}`` from its signature, ``{name}`` from fragments."""

    def fill(cls: Class) -> Class:
        entries = []
        for name, parameter in inspect.signature(cls).parameters.items():
            kind, meaning = glossary[name]
            if parameter.default is not parameter.empty:
                kind += f", default={parameter.default!r}"
            entries += [f"{name} : {kind}", textwrap.indent(textwrap.fill(meaning, 88), "    ")]
        text = inspect.cleandoc(cls.__doc__ or "")
        for name, fragment in {"parameters": "\n".join(entries), **fragments}.items():
            text = text.replace(f"{{{name}}}", fragment.strip())
        cls.__doc__ = text
        return cls

    return fill
