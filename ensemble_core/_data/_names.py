"""Column names at predict against those at fit, with the phrases that scikit-learn uses."""

from ._messages import warn

_SHOWN = 5


def _listed(heading: str, names: set[str]) -> str:
    if not names:
        return ""
    shown = sorted(names)[:_SHOWN] + ["..."] * (len(names) > _SHOWN)
    return f"{heading}:\n" + "".join(f"- {name}\n" for name in shown)


def name_faults(fitted: list[str], given: list[str]) -> str:
    """List the names that only one side has."""
    unseen = _listed("Feature names unseen at fit time", set(given) - set(fitted))
    return unseen + _listed(
        "Feature names seen at fit time, yet now missing", set(fitted) - set(given)
    )


def check_names(fitted: list[str] | None, given: list[str] | None, owner: str) -> None:
    """Raise if the names differ, and warn if only one side has any."""
    if fitted == given:
        return
    if fitted is None:
        warn(f"X has feature names, but {owner} was fitted without feature names")
    elif given is None:
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    else:
        faults = name_faults(fitted, given)
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (faults or "Feature names must be in the same order as they were in fit.\n")
        )
