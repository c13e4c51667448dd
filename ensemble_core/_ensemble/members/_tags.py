"""An ensemble accepts the input that all of its members accept."""

from collections.abc import Iterable
from typing import Any

from sklearn.utils import Tags, get_tags


def tags_of(member: Any) -> Tags | None:
    """Give a member's tags, or None if it has none: tags are read before ``fit`` can object."""
    try:
        return get_tags(member)
    except (AttributeError, TypeError):
        return None


def is_pairwise(member: Any) -> bool:
    """Tell whether the member's columns stand for its training rows, as in a kernel matrix."""
    tags = tags_of(member)
    return tags is not None and tags.input_tags.pairwise


def copy_input_tags(tags: Tags, members: Iterable[Any]) -> Tags:
    """Set the input tags of an ensemble from its members, and return ``tags``."""
    found = [tags_of(member) for member in members]
    inputs = [each.input_tags for each in found if each is not None]
    if inputs and len(inputs) == len(found):
        for name in ("allow_nan", "sparse", "pairwise"):
            setattr(tags.input_tags, name, all(getattr(each, name) for each in inputs))
        tags.input_tags.positive_only = any(each.positive_only for each in inputs)
    return tags
