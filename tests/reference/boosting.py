"""Second-order boosting straight from its formulas: float sums, and every split tried in turn."""

from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, special

TIE = 1e-10


def derivatives(loss, y, raw, a):
    """Return g and h, each (rows, outputs). ``a`` is the loss's own parameter."""
    ones = np.ones_like(raw)
    if loss == "log_loss" and raw.shape[1] == 1:
        p = special.expit(raw)
        return p - y, p * (1 - p)
    if loss == "log_loss":
        p = special.softmax(raw, axis=1)
        return p - (y == np.arange(raw.shape[1])), p * (1 - p)
    if loss in ("poisson", "gamma", "tweedie"):
        power = {"poisson": 1, "gamma": 2, "tweedie": a}[loss]
        u, v = np.exp((2 - power) * raw), y * np.exp((1 - power) * raw)
        return u - v, (2 - power) * u - (1 - power) * v
    if loss == "huber":
        return np.clip(raw - y, -a, a), ones
    if loss == "quantile":
        return np.select([raw > y, raw < y], [1 - a, -a]), ones
    return (np.sign(raw - y) if loss == "absolute_error" else raw - y), ones


def quantile(values, weights, level):
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    places = np.searchsorted(shares, [level - 1e-13, level + 1e-13])
    return values[order][places].mean()


def minimiser(loss, residuals, weights, a):
    if loss != "huber":
        return quantile(residuals, weights, a if loss == "quantile" else 0.5)

    def pull(value):
        return weights @ np.clip(residuals - value, -a, a)

    return optimize.brentq(pull, residuals.min() - a, residuals.max() + a, xtol=1e-14)


@dataclass
class Node:
    rows: np.ndarray
    depth: int = 0
    lower: float = -np.inf
    upper: float = np.inf
    path: tuple = ()
    children: list = field(default_factory=list)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


@dataclass
class Grower:
    """Grows one tree on weighted g and h. Its fields are those of the estimators."""

    X: np.ndarray
    g: np.ndarray
    h: np.ndarray
    grow_policy: str = "depthwise"
    max_depth: int = 3
    max_leaves: int | None = None
    min_samples_leaf: int = 1
    min_child_weight: float = 0.0
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    leaf_penalty: float = 0.0
    max_delta_step: float | None = None
    monotonic_cst: tuple | None = None
    interaction_cst: tuple | None = None
    categorical_features: tuple = ()

    def value(self, rows, node):
        G, H = self.g[rows].sum(), self.h[rows].sum()
        value = -np.sign(G) * max(abs(G) - self.reg_alpha, 0) / (H + self.reg_lambda)
        step = self.max_delta_step or np.inf
        return np.clip(np.clip(value, -step, step), node.lower, node.upper)

    def objective(self, rows, node):
        v, G, H = self.value(rows, node), self.g[rows].sum(), self.h[rows].sum()
        return G * v + 0.5 * (H + self.reg_lambda) * v**2 + self.reg_alpha * abs(v)

    def gain(self, node, feature, goes_left):
        """None if the rules forbid the split."""
        sides = node.rows[goes_left[node.rows]], node.rows[~goes_left[node.rows]]
        for rows in sides:
            if len(rows) < self.min_samples_leaf or self.h[rows].sum() < self.min_child_weight:
                return None
        direction = self.monotonic_cst[feature] if self.monotonic_cst else 0
        if direction * (self.value(sides[1], node) - self.value(sides[0], node)) < 0:
            return None
        after = sum(self.objective(rows, node) for rows in sides)
        return self.objective(node.rows, node) - after - self.leaf_penalty

    def tests(self, nodes, feature):
        """Yield a mask of the rows that go left, for each way to split on the feature."""
        x, rows = self.X[:, feature], np.concatenate([node.rows for node in nodes])
        if feature not in self.categorical_features:
            for missing in (False, np.isnan(x))[: 1 + np.isnan(x[rows]).any()]:
                for threshold in np.unique(x[rows][~np.isnan(x[rows])]):
                    yield (x <= threshold) | missing
            return
        x, g = np.nan_to_num(x, nan=np.inf), self.g.copy()
        for node in nodes if len(nodes) > 1 else []:
            g[node.rows] -= self.h[node.rows] * g[node.rows].sum() / self.h[node.rows].sum()
        groups = {code: rows[x[rows] == code] for code in np.unique(x[rows])}
        order = sorted(groups, key=lambda code: g[groups[code]].sum() / self.h[groups[code]].sum())
        for stop in range(1, len(order)):
            yield np.isin(x, order[:stop])

    def best(self, nodes, path):
        """Return (gain, feature, mask) for the split that these nodes together gain most by."""
        best = (0, None, None)
        for feature in range(self.X.shape[1]):
            sets = self.interaction_cst
            if sets and not any({*path, feature} <= set(members) for members in sets):
                continue
            for mask in self.tests(nodes, feature):
                gain = sum(self.gain(node, feature, mask) or 0 for node in nodes)
                if gain > best[0] * (1 + TIE) + TIE:
                    best = (gain, feature, mask)
        return best

    def split(self, node, feature, goes_left):
        for side in (goes_left, ~goes_left):
            rows, path = node.rows[side[node.rows]], (*node.path, feature)
            node.children.append(Node(rows, node.depth + 1, node.lower, node.upper, path))
        if self.monotonic_cst and self.monotonic_cst[feature]:
            low, high = node.children[:: self.monotonic_cst[feature]]
            low.upper = high.lower = (self.value(low.rows, node) + self.value(high.rows, node)) / 2

    def grow_symmetric(self, root):
        path = ()
        for _ in range(self.max_depth):
            level = [leaf for leaf in root.leaves() if len(leaf.rows) >= 2 * self.min_samples_leaf]
            _, feature, mask = self.best(level, path) if level else (0, None, None)
            if feature is None:
                break
            path += (feature,)
            for node in level:
                if self.gain(node, feature, mask) is not None:
                    self.split(node, feature, mask)

    def grow(self):
        root = Node(np.arange(len(self.X)))
        if self.grow_policy == "symmetric":
            self.grow_symmetric(root)
            return root
        offers, fresh = [], [root]
        while len(root.leaves()) < (self.max_leaves or np.inf):
            offers += [(n, *self.best([n], n.path)) for n in fresh if n.depth < self.max_depth]
            offers = [offer for offer in offers if offer[2] is not None]
            if not offers:
                break
            offers.sort(key=lambda o: (o[0].depth * (self.grow_policy == "depthwise"), -o[1]))
            node, _, feature, mask = offers.pop(0)
            self.split(node, feature, mask)
            fresh = node.children
        return root


def boost(X, y, weights, base, n_rounds, rate, loss="squared_error", parameter=None, **rules):
    """Yield, for each tree in turn, the rows and the value of each leaf from left to right."""
    y, raw = y.reshape(len(y), -1), np.tile(base, (len(y), 1))
    for _ in range(n_rounds):
        g, h = derivatives(loss, y, raw, parameter)
        for k in range(raw.shape[1]):
            grower = Grower(X, weights * g[:, k], weights * h[:, k], **rules)
            leaves = []
            for leaf in grower.grow().leaves():
                rows, value = leaf.rows, grower.value(leaf.rows, leaf)
                if loss in ("absolute_error", "huber", "quantile"):
                    value = minimiser(loss, y[rows, k] - raw[rows, k], weights[rows], parameter)
                raw[rows, k] += rate * value
                leaves.append((rows, value))
            yield leaves
