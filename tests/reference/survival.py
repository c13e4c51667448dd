"""The formulas of survival analysis, term by term."""

import numpy as np
from scipy import stats

ERRORS = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}


def cox_loss(times, events, weights, raw):
    at_risk = (times >= times[:, None]) @ (weights * np.exp(raw))
    return (weights * events) @ (np.log(at_risk) - raw)


def aft_loss(bounds, weights, distribution, scale, raw):
    with np.errstate(divide="ignore"):
        low, high = (np.log(bounds.T) + raw) / scale
        error = ERRORS[distribution]
        share = np.where(low > 0, error.sf(low) - error.sf(high), error.cdf(high) - error.cdf(low))
        logs = np.log(share)
    logs[low == high] = error.logpdf(low[low == high]) - np.log(scale)
    return -weights @ logs


def log_rank(times, events, weights, is_left):
    excess = variance = 0.0
    for time in np.unique(times[events]):
        at_risk, failing = weights * (times >= time), weights * (times == time) * events
        n, d, share = at_risk.sum(), failing.sum(), at_risk @ is_left / at_risk.sum()
        excess += failing @ is_left - d * share
        variance += d * share * (1 - share) * (n - d) / max(n - 1, 1)
    return excess**2 / variance if variance > 1e-12 else 0.0


def hazards(times, events, weights, at):
    """Return the Nelson-Aalen and the Kaplan-Meier estimates at some times."""
    steps = np.unique(times[events])
    sizes = np.array(
        [weights[events & (times == t)].sum() / weights[times >= t].sum() for t in steps]
    )
    return np.array([[sizes[steps <= t].sum(), (1 - sizes[steps <= t]).prod()] for t in at]).T


def concordance(times, events, weights, risks):
    outlives = (times > times[:, None]) | ((times == times[:, None]) & ~events)
    pairs = outlives * np.outer(weights * events, weights)
    return (pairs * (1 + np.sign(risks[:, None] - risks))).sum() / 2 / pairs.sum()


def derivatives(loss, raw, step=1e-4):
    """Return the first and the second derivative in each score, by central differences."""
    up, down = (
        np.array([loss(raw + s * each) for each in np.eye(len(raw))]) for s in (step, -step)
    )
    return (up - down) / (2 * step), (up + down - 2 * loss(raw)) / step**2
