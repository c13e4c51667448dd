"""A vote among models that are already in an ONNX graph."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from .._ensemble.ballots import SLACK
from .._ensemble.members import Voter
from .._ensemble.tallies import fall_back
from .._utils.typing import Floats
from ._graph import Graph
from ._onnx_answers import Answer, first_leader
from ._onnx_wrappers import Express


def _member(vote: Any, name: str, model: Any, express: Express) -> Answer:
    try:
        return express(model)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{error} It is the member {name!r} of a {type(vote).__name__}.") from None


def _weighted_sum(graph: Graph, values: list[str], weights: Floats) -> str:
    terms = (graph.apply("Mul", each, float(w)) for each, w in zip(values, weights, strict=True))
    return reduce(partial(graph.apply, "Add"), terms)


def _as_numbers(graph: Graph, operator: str, *inputs: Any) -> str:
    return graph.cast(graph.apply(operator, *inputs), np.float64)


def _median(graph: Graph, columns: list[str], weights: Floats) -> str:
    """Each end of the middle is the least value with enough of the weight at or below it."""
    table = graph.apply("Concat", *columns, axis=1)
    marks = [_as_numbers(graph, "LessOrEqual", each, table) for each in columns]
    below, ends = _weighted_sum(graph, marks, weights), []
    for operator, half in (("GreaterOrEqual", (1 - SLACK) / 2), ("Greater", (1 + SLACK) / 2)):
        negated = graph.apply("Neg", table)
        enough = graph.apply("Where", graph.apply(operator, below, half), negated, -np.inf)
        ends.append(graph.largest(enough))
    return _weighted_sum(graph, ends, np.full(2, -0.5))


def value_vote(graph: Graph, vote: Any, express: Express) -> Answer:
    """Add a ``VotingRegressor``. Members of weight 0 are left out."""
    weights = vote.weights_
    members = zip(vote._fitted_names(), vote.estimators_, weights, strict=True)
    columns = [_member(vote, name, model, express).values for name, model, w in members if w]
    combine = _median if vote.aggregate == "median" else _weighted_sum
    return Answer(combine(graph, columns, weights[weights > 0]), 1, True)


def _codes(graph: Graph, voter: Voter, answer: Answer) -> str:
    assert answer.labels is not None
    if len(answer.labels) > len(voter.codes):
        raise ValueError(f"to_onnx cannot express {voter.name!r}, whose fallback is not a class.")
    return graph.apply("Gather", voter.codes.astype(np.int64), answer.winners)


def _label(graph: Graph, voter: Voter, answer: Answer) -> str:
    return graph.apply("Gather", np.eye(voter.n_classes), _codes(graph, voter, answer))


def _soft(graph: Graph, voter: Voter, answer: Answer) -> str:
    return graph.apply("MatMul", answer.values, np.eye(voter.n_classes)[voter.codes])


def _approval(graph: Graph, voter: Voter, answer: Answer) -> str:
    least = (1 - SLACK) / voter.n_classes
    return _as_numbers(graph, "GreaterOrEqual", _soft(graph, voter, answer), least)


def _ranked(graph: Graph, voter: Voter, answer: Answer) -> str:
    """A class gets a point for each one that it beats, and half of one for each tie."""
    shares, n_classes = _soft(graph, voter, answer), voter.n_classes
    own = graph.apply("Reshape", shares, np.array([-1, 1, n_classes]))
    others = graph.apply("Reshape", shares, np.array([-1, n_classes, 1]))
    wins = _as_numbers(graph, "Greater", graph.apply("Mul", own, 1 - SLACK), others)
    losses = _as_numbers(graph, "Greater", graph.apply("Mul", others, 1 - SLACK), own)
    lead = graph.columns(graph.row_sums(graph.apply("Sub", wins, losses)), 0)
    return graph.apply("Div", graph.apply("Add", lead, n_classes - 1.0), 2.0)


_BALLOTS: dict[str, Callable[[Graph, Voter, Answer], str]] = {
    "hard": _label,
    "average": _label,
    "soft": _soft,
    "approval": _approval,
    "ranked": _ranked,
}


def _nearest_step(graph: Graph, shares: str, steps: Floats) -> str:
    steps = (steps - steps.min()).astype(np.float64)
    gaps = graph.apply("Sub", graph.apply("MatMul", shares, steps[:, None]), steps)
    nearness = graph.apply("Neg", graph.apply("Abs", gaps))
    least = graph.apply("Sub", graph.largest(nearness), float(SLACK * steps.max()))
    return graph.first_true(graph.apply("GreaterOrEqual", nearness, least))


def _with_fallback(graph: Graph, vote: Any, answer: Answer, express: Express) -> Answer:
    n_classes, labels = len(vote.classes_), vote.classes_
    if vote._names_a_label:
        fallback: Any = np.int64(n_classes)
        if vote.fallback in labels.tolist():
            fallback = np.int64(labels.tolist().index(vote.fallback))
        else:
            is_last = np.arange(n_classes + 1) == n_classes
            labels = fall_back(
                labels.take(range(n_classes + 1), mode="clip"), is_last, vote.fallback
            )
    else:
        voter = Voter("fallback", vote.fallback_, vote._fallback_codes, n_classes)
        fallback = _codes(graph, voter, _member(vote, voter.name, voter.model, express))
    own = graph.apply("GatherElements", answer.values, graph.as_column(answer.winners), axis=1)
    abstains = graph.apply("LessOrEqual", graph.columns(own, 0), vote.threshold * (1 + SLACK))
    winners = graph.apply("Where", abstains, fallback, answer.winners)
    return answer._replace(labels=labels, winners=winners)


def class_vote(graph: Graph, vote: Any, express: Express) -> Answer:
    """Add a ``VotingClassifier``. Members of weight 0 are left out."""
    weights, rule, n_classes = vote.weights_, vote._voting_rule(), len(vote.classes_)
    ballots = [
        _BALLOTS[vote.voting](graph, voter, _member(vote, voter.name, voter.model, express))
        for voter, weight in zip(vote._voters(), weights, strict=True)
        if weight
    ]
    shares = _weighted_sum(graph, ballots, weights[weights > 0])
    most = float(rule.most(n_classes))
    shares = graph.apply("Div", shares, most) if most else graph.apply("Add", shares, 1.0)
    if rule.elects_mean:
        winners = _nearest_step(graph, shares, vote._steps())
    else:
        winners = first_leader(graph, shares)
    answer = Answer(shares, n_classes, False, vote.classes_, winners)
    vote._check_fallback()
    return answer if vote.threshold is None else _with_fallback(graph, vote, answer, express)
