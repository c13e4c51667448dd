"""A library's table of parameters: which change the model, which only steer it, which we refuse."""

import difflib
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, wraps
from numbers import Integral
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._data import warn
from .._gbdt.param_docs import PARAM_DOCS
from .._gbdt.params import PLAIN_RULES
from .._utils.params import InvalidParameterError, Rule, check_params, instance, integer, real

Function = TypeVar("Function", bound=Callable[..., Any])
Documented = TypeVar("Documented", bound=type)

SHARE, CHANCE = real(0.0, 1.0, "right"), real(0.0, 1.0)
POSITIVE, PENALTY = real(0.0, closed="neither"), real(0.0)
FLAG = Rule(lambda value: isinstance(value, Integral | np.bool_) and value in (0, 1), "a bool")
SEED = integer() | instance(np.random.RandomState) | instance(np.random.Generator)
ANYTHING = Rule(lambda value: True, "any value")
TEXT = instance(str)
CATEGORY_LIMIT_DOC = (
    "Categorical splits follow our own rules, so with categorical features a value is refused "
    "unless it is the default or sets no limit."
)


class Parameter(NamedTuple):
    """``aliases`` are other names, separated by spaces. One with no ``meaning`` changes nothing."""

    default: Any
    rule: Rule
    meaning: str
    aliases: str = ""


def like(
    ours: str, default: Any, aliases: str = "", remark: str = "", rule: Any = None
) -> Parameter:
    """Return a parameter that is passed on to one of ``BoostedTrees*``."""
    meaning = PARAM_DOCS[ours][1].split(". ")[0].rstrip(".")
    text = f"{meaning}. It is ``{ours}`` of ``BoostedTrees*``. {remark}".strip()
    return Parameter(default, rule or PLAIN_RULES[ours], text, aliases)


def only(*values: Any) -> Rule:
    """Accept the few values that describe what this engine does."""

    def accepts(value: Any) -> bool:
        is_empty = isinstance(value, str | list | tuple | dict) and not value
        return is_empty or (np.isscalar(value) and value in values)

    return Rule(accepts, " or ".join(map(repr, values)) + " (other values are not supported)")


def refused(default: Any = None, aliases: str = "") -> Parameter:
    """Return a parameter that would change the model, of which only the default is accepted."""
    return Parameter(default, only(default), "", aliases)


def steering(*groups: str) -> dict[str, Parameter]:
    """Return parameters that only steer the library's own machinery. Aliases follow a colon."""
    parts = (word.partition(":") for group in groups for word in group.split())
    return {name: Parameter(None, ANYTHING, "", rest.replace(":", " ")) for name, _, rest in parts}


def defaults_of(cls: Any, is_ours: bool) -> dict[str, Any]:
    """Return the parameters of a class and its bases; if ``is_ours``, none of a user's subclass."""
    bases = [base for base in cls.__mro__[-2::-1] if "__init__" in vars(base)]
    return _defaults_in(*(b for b in bases if not is_ours or b.__module__.startswith(__package__)))


@cache
def _defaults_in(*bases: type) -> dict[str, Any]:
    defaults = {}
    for base in bases:
        _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
        for each in parameters:
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                defaults[each.name] = each.default
    return defaults


def also_by_position(function: Function) -> Function:
    """Take keyword-only arguments by position too, with a warning, as XGBoost does for old code."""
    parameters = inspect.signature(function).parameters.values()
    n_plain = sum(each.kind == each.POSITIONAL_OR_KEYWORD for each in parameters)
    names = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not n_plain < len(args) <= n_plain + len(names):
            return function(*args, **kwargs)
        named = dict(zip(names, args[n_plain:], strict=False))
        warn(f"Give {', '.join(named)} by name: XGBoost deprecates positions here.", FutureWarning)
        return function(*args[:n_plain], **kwargs | named)

    return cast(Function, call)


def listed(value: Any) -> list[Any]:
    """Read None, one thing or a list of things."""
    if isinstance(value, list | tuple | set | np.ndarray | range):
        return list(value)
    return [] if value is None else [value]


def look_up(table: Mapping[str, Any], parameter: str, name: Any) -> Any:
    """Return a table's entry, or say that the parameter's value is not supported."""
    if not isinstance(name, str) or name not in table:
        raise InvalidParameterError(
            f"{parameter}={name!r} is not supported here. Choose among {list(table)}."
        )
    return table[name]


def whole_seed(seed: Any) -> int:
    """Return a seed as it is, or draw one from a generator."""
    if isinstance(seed, np.random.RandomState):
        return int(seed.randint(2**31 - 1))
    return int(seed.integers(2**31 - 1) if isinstance(seed, np.random.Generator) else seed)


def _parsed(value: Any, rule: Rule) -> Any:
    """The libraries also take numbers and truth values as text."""
    if not isinstance(value, str) or rule.accepts(value):
        return value
    for parse in (int, float, lambda text: {"true": True, "false": False}[text.lower()]):
        with suppress(ValueError, KeyError):
            return parse(value)
    return value


def _with_keywords(function: Any, defaults: Mapping[str, Any]) -> inspect.Signature:
    """Return a signature that also names those keywords which its last parameter takes."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    more = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
        if name not in signature.parameters
    ]
    return signature.replace(parameters=[*own, *more, rest])


class ParameterTable:
    """All the parameters of one library, by their main names.

    If it ``ranks_aliases``, the first name in the table wins over others that are given too.
    ``on_gpu`` has the words, or their starts, by which each parameter can ask for a GPU.
    """

    def __init__(
        self,
        parameters: dict[str, Parameter],
        on_gpu: dict[str, tuple[str, ...]],
        ranks_aliases: bool = False,
    ) -> None:
        self.parameters, self._on_gpu, self._ranks_aliases = parameters, on_gpu, ranks_aliases
        self.mains = {
            name: main for main, own in parameters.items() for name in (main, *own.aliases.split())
        }
        self._ranks = {name: rank for rank, name in enumerate(self.mains)}
        self._defaults = {name: parameter.default for name, parameter in parameters.items()}

    def _main(self, name: str, owner: str) -> str:
        if name not in self.mains:
            nearest = difflib.get_close_matches(str(name), self.mains, 1, 0)[0]
            raise InvalidParameterError(
                f"{owner} has no parameter {name!r}. The nearest name is {nearest!r}."
            )
        return self.mains[name]

    def resolve(self, params: Mapping[str, Any], owner: str, warns: bool = True) -> dict[str, Any]:
        """Return the checked values under their main names. None stands for the default."""
        values: dict[str, Any] = {}
        spellings: dict[str, str] = {}
        for name in sorted(params, key=lambda name: self._ranks.get(name, -1)):
            main = self._main(name, owner)
            if params[name] is None:
                continue
            rule = self.parameters[main].rule
            value = _parsed(params[name], rule)
            check_params(owner, {name: rule}, {name: value})
            first = spellings.setdefault(main, name)
            if repr(values.setdefault(main, value)) == repr(value):
                continue
            conflict = f"{first!r} and {name!r} are one parameter of {owner}"
            if not self._ranks_aliases:
                raise InvalidParameterError(f"{conflict}: give only one.")
            if warns:
                warn(f"{conflict}, so {first}={values[main]!r} is used.")
        asking = [n for n, words in self._on_gpu.items() if str(values.get(n)).startswith(words)]
        if asking and warns:
            warn(f"{asking[0]}={values[asking[0]]!r} asks for a GPU, but {owner} runs on the CPU.")
        return {name: value for name, value in values.items() if name not in asking}

    def settings(self, given: Mapping[str, Any]) -> SimpleNamespace:
        """Return every parameter's value from resolved ones, and those as ``given``."""
        return SimpleNamespace(**self._defaults | dict(given), given=given)

    def _entry(self, name: str, default: Any, parameter: Parameter) -> str:
        others = [self.mains[name], *parameter.aliases.split()] if name in self.mains else []
        meaning = parameter.meaning or (
            "It changes no result here." if parameter.rule is ANYTHING else "Not supported."
        )
        if default is None and parameter.default is not None:
            meaning += f" None is {parameter.default!r}."
        if aliases := [f"``{each}``" for each in others if each != name]:
            meaning += f" Also spelt {', '.join(aliases)}."
        heading = f"{name} : {parameter.rule.description}, default={default!r}"
        return f"{heading}\n{textwrap.indent(textwrap.fill(meaning, 88), '    ')}"

    def documents(self, own: Mapping[str, Parameter]) -> Callable[[Documented], Documented]:
        """Fill in an estimator's ``{parameters}``: its signature's, and then its keywords.

        ``own`` are the estimator's parameters that the library's ``train`` does not take.
        """

        def names(chosen: Iterable[str]) -> str:
            return textwrap.fill(", ".join(f"``{name}``" for name in chosen) or "none", 92)

        def fill(cls: Documented) -> Documented:
            named = defaults_of(cls, True)
            entries = [
                self._entry(name, default, own.get(name) or self.parameters[self.mains[name]])
                for name, default in named.items()
            ]
            shown = {self.mains.get(name) for name in named}
            rest = {name: each for name, each in self.parameters.items() if name not in shown}
            keywords = [
                self._entry(n, each.default, each) for n, each in rest.items() if each.meaning
            ]
            inert = [
                name for name, each in rest.items() if each.rule is ANYTHING and not each.meaning
            ]
            fixed = [name for name, each in rest.items() if not each.meaning and name not in inert]
            text = "\n".join([
                *entries, "", "Other Parameters", "----------------", *keywords, "", "Notes",
                "-----", "These keywords only steer the library's own machinery, and are accepted:",
                names(inert) + ".", "", "These are refused, but for their defaults:",
                names(fixed) + ".",
            ])  # fmt: skip
            if "__init__" in vars(cls):  # which may pass most of its keywords on
                cls.__init__.__signature__ = _with_keywords(cls.__init__, named)  # type: ignore[misc]
            cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("{parameters}", text)
            return cls

        return fill
