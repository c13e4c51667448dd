"""What ``set_fit_request`` and its kin leave on an object, as plain dicts."""

from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

_KEY = "_metadata_request"


def with_plain_requests(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state with, for each method, the alias of each parameter that it can request."""
    if not isinstance(state.get(_KEY), MetadataRequest):
        return state
    methods = {name: each for name, each in vars(state[_KEY]).items() if name != "owner"}
    plain = {name: getattr(each, "requests", None) for name, each in methods.items()}
    return state | {_KEY: {name: dict(aliases) for name, aliases in plain.items() if aliases}}


def restore_requests(owner: Any) -> None:
    """Undo ``with_plain_requests`` on the object that was given the state."""
    if _KEY not in vars(owner):
        return
    request = MetadataRequest(owner=owner)
    for method, aliases in vars(owner)[_KEY].items():
        for param, alias in aliases.items():
            if alias is None:  # ``add_request`` would bar an automatic request
                vars(request)[method].requests[param] = None
            else:
                vars(request)[method].add_request(param=param, alias=alias)
    vars(owner)[_KEY] = request
