"""Objectives and certificates in plain NumPy, which shares nothing with the library.

The axes are alphas, responses, and then rows or columns.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, kl_div, logsumexp, softmax, xlogy

from proximal_rs import GroupElasticNet, GroupMCP, GroupSCAD, LatentGroupLasso, SparseGroupLasso

DELTA = 1.345


def cox(y, link, share):
    """The loss with Efron's ties, its gradient, and its gap as a sum of multinomial terms."""
    loss, gradient, terms = np.zeros(len(link)), -share * y[:, 1] * np.ones_like(link), []
    for time in set(y[y[:, 1] == 1, 0]):
        at_risk, ends = y[:, 0] >= time, (y[:, 0] == time) & (y[:, 1] == 1)
        moved = link[:, at_risk] - link[:, at_risk].max(axis=1, keepdims=True)
        parts = 1 - np.arange(ends.sum()) / ends.sum()
        risks, counts = share[at_risk] * np.exp(moved), np.where(ends[at_risk], parts[:, None], 1)
        left = risks @ counts.T
        loss += share[ends].mean() * np.log(left / (parts * share[ends].sum())).sum(axis=1)
        loss -= moved[:, ends[at_risk]] @ share[ends]
        gradient[:, at_risk] += share[ends].mean() * risks * (1 / left @ counts)
        truth = (share * ends)[at_risk] / share[ends].sum()
        terms.append((share[ends].mean(), truth, risks, counts, left))

    def gap(scale):
        total = 0
        for weight, truth, risks, counts, left in terms:
            chances = (risks[:, None] * counts / left[..., None]).clip(1e-300)
            total += weight * kl_div(scale * chances + (1 - scale) * truth, chances).sum(
                axis=(1, 2)
            )
        return total

    return loss, gradient[:, None], gap


def loss_terms(family, y, link, share):
    """The mean loss, its gradient by row, and its share of the gap at a dual scale."""

    def mean(terms):
        return (terms @ share).sum(axis=1)

    if family == "cox":
        return cox(y, link[:, 0], share)
    y = np.eye(3)[y].T if family == "multinomial" else y.T
    if family in ("gaussian", "huber"):
        r = link - y
        slope = r.clip(-DELTA, DELTA) if family == "huber" else r
        loss = slope * (r - slope / 2)
        return mean(loss), share * slope, lambda s: mean(loss + s * slope * (s * slope / 2 - r))
    if family == "poisson":
        m = np.exp(link).clip(1e-300)
        loss = m - y * link + xlogy(y, y) - y
        return mean(loss), share * (m - y), lambda s: mean(kl_div(y + s * (m - y), m))
    if family == "binomial":
        m, rest, loss = expit(link), expit(-link), np.logaddexp(0, (1 - 2 * y) * link)
        both, ys = np.hstack([m, rest]).clip(1e-300), np.stack([y, 1 - y])
        slope = (1 - y) * m - y * rest
        return mean(loss), share * slope, lambda s: mean(kl_div((1 - s) * ys + s * both, both))
    m, loss = softmax(link, axis=1).clip(1e-300), y * (logsumexp(link, 1, keepdims=True) - link)
    return mean(loss), share * (m - y), lambda s: mean(kl_div((1 - s) * y + s * m, m))


def coding(entries, share):
    """Whether a group's raw columns are a factor's "levels", a spline "basis", or neither."""
    if entries.shape[1] < 2 or entries.min() < 0 or entries.max() > 1:
        return None
    if np.isin(entries, [0, 1]).all():
        return "levels"
    means, squares = share @ entries, share @ entries**2
    is_basis = any(squares > 0.099999 * means) and any(squares > 2.000001 * means**2)
    return "basis" if is_basis else None


def standardised(raw, X, share, coefs, groups, how):
    """The columns and coefficients that the penalty sees, each group's default weight, and the
    relative error that rounding the products of the columns leaves in a whitening."""
    X, coefs, dimensions = X.copy(), coefs.copy(), [len(columns) for columns in groups]
    spreads, weakest = np.sqrt(share @ X**2), 1
    for k, columns in enumerate(groups if how else []):
        own, varies = spreads[columns], spreads[columns] > 0
        spreads[columns] = varies
        kind = coding(raw[:, columns[varies]], share)
        is_basis = how == "orthonormal" and kind == "basis"
        if how == "groups" or is_basis or (how == "auto" and kind):
            own = varies * np.sqrt((own**2).sum() / max(varies.sum(), 1))
        X[:, columns] /= np.where(varies, own, np.inf)
        coefs[..., columns] *= own
        if how == "orthonormal":
            _, sizes, turn = np.linalg.svd(
                np.sqrt(share)[:, None] * X[:, columns], len(X) < len(own)
            )
            sizes = np.maximum(sizes, is_basis * np.sqrt(0.1)) * (sizes > 1e-6 * sizes[0])
            sizes = np.r_[sizes, np.zeros(len(own) - len(sizes))]
            X[:, columns] = X[:, columns] @ turn.T / np.where(sizes > 0, sizes, np.inf)
            coefs[..., columns] = coefs[..., columns] @ turn.T * sizes
            weakest = min(weakest, sizes[sizes > 0].min(initial=1))
            dimensions[k] = max(np.count_nonzero(sizes), 1)
    return X, coefs, np.sqrt(dimensions), 1e-14 / weakest**2


class Plain:
    """A path of `fit_path(**problem)`, measured again."""

    def __init__(self, path, X, y, groups, family, sample_weight, offset, **settings):
        kept, self.penalty = sample_weight > 0, settings["penalty"]
        self.positive, self.alphas = settings["positive"], path.alphas[:, None]
        X = np.asarray(X.toarray() if sp.issparse(X) else X, np.longdouble)[kept]
        share = sample_weight[kept] / sample_weight.sum()
        has_intercept = settings["fit_intercept"] and family != "cox"
        is_centred = has_intercept or family == "cox"
        centres = is_centred * (X[0] + share @ (X - X[0]))
        coefs = path.coefs.reshape(len(path), -1, X.shape[1])
        levels = np.float64(path.intercepts.reshape(len(path), -1) + coefs @ centres)
        sizes = np.abs(coefs) @ np.sqrt(share @ np.float64(X) ** 2) + np.abs(levels)
        raw, X = np.float64(X), np.float64(X - centres)
        link = offset[kept].T + levels[..., None] + coefs @ X.T
        self.loss, slopes, self.loss_share = loss_terms(family, y[kept], link, share)

        X, self.beta, weights, self.skew = standardised(
            raw, X, share, coefs, groups, settings["standardize"]
        )
        weights = weights if settings["group_weights"] is None else settings["group_weights"]
        self.members = np.array([np.isin(np.arange(X.shape[1]), group) for group in groups]).T
        self.is_open, self.is_free = np.isfinite(weights), ~self.members.any(axis=1)
        self.levels = self.alphas * np.where(self.is_open, weights, 0)
        self.spreads, self.gradient = np.sqrt(share @ X**2), slopes @ X
        self.intercept_slope = np.abs(slopes.sum(axis=2)).max(axis=1) * has_intercept
        # What rounding the coefficients, and then the predictors, does to a row's slope.
        steepest = np.exp(link).max(axis=(1, 2)) if family == "poisson" else 1
        self.blur = 1e-14 * (sizes.sum(axis=1) + np.abs(link).max(axis=(1, 2))) * steepest
        self.blur += 1e-13 * np.sqrt((slopes**2 @ (1 / share)).sum(axis=1))
        self.size = np.abs(self.beta).sum(axis=1) @ self.spreads + np.sqrt(self.loss.clip(0))

    def norms(self, entries):
        return np.sqrt((entries**2).sum(axis=1) @ self.members)

    def price(self):
        """The penalty, unless that is latent."""
        length, level = self.norms(self.beta), self.levels
        assert not length[:, ~self.is_open].any() or isinstance(self.penalty, LatentGroupLasso)
        assert not self.positive or np.all(self.beta[..., ~self.is_free] >= 0)
        if isinstance(self.penalty, SparseGroupLasso):
            each = (
                level * length + self.alphas * (np.abs(self.beta).sum(axis=1) @ self.members)
            ) / 2
        elif isinstance(self.penalty, GroupElasticNet):
            each = level * (length + length**2 / 2) / 2
        elif isinstance(self.penalty, GroupMCP):
            inner = np.minimum(length, 3 * level)
            each = level * inner - inner**2 / 6
        elif isinstance(self.penalty, GroupSCAD):
            inner = np.minimum(length, 3.7 * level)
            each = level * inner - (inner - level).clip(0) ** 2 / 5.4
        else:
            each = level * length
        return each.sum(axis=1)

    def pull(self):
        """Minus the gradient, less its rounding error and what a sign constraint absorbs."""
        noise = self.blur[:, None, None] * self.spreads
        pull = self.gradient.clip(-noise, noise) - self.gradient
        return np.where(self.positive & ~self.is_free, pull.clip(0), pull)

    def gap(self, price):
        """The duality gap at the largest feasible multiple of the loss's gradient."""
        pull, scale, conjugate = self.pull(), np.ones((len(self.alphas), 1, 1)), 0
        if isinstance(self.penalty, GroupElasticNet):
            excess = (self.norms(pull) - self.levels / 2).clip(0)[:, self.is_open]
            conjugate = (excess**2 / self.levels[:, self.is_open]).sum(axis=1)
        else:
            share, low = 0.5 * isinstance(self.penalty, SparseGroupLasso), 0 * scale
            for _ in range(54):
                middle = (low + scale) / 2
                shrunk = (middle * np.abs(pull) - share * self.alphas[..., None]).clip(0)
                fits = (self.norms(shrunk) <= (1 - share) * self.levels)[:, self.is_open].all(1)
                low[fits], scale[~fits] = middle[fits], middle[~fits]
        gained = (scale * self.gradient * self.beta)[..., ~self.is_free].sum(axis=(1, 2))
        return self.loss_share(scale) + price + conjugate + gained

    def violation(self):
        """The largest distance of a group's gradient from the subdifferential, for unit columns."""
        length, level, kink = self.norms(self.beta), self.levels, 0
        if isinstance(self.penalty, GroupMCP):
            slope = (level - length / 3).clip(0)
        elif isinstance(self.penalty, GroupSCAD):
            slope = ((3.7 * level - length) / 2.7).clip(0, level)
        elif isinstance(self.penalty, GroupElasticNet):
            slope = level * (1 + length) / 2
        elif isinstance(self.penalty, SparseGroupLasso):
            slope, kink = level / 2, self.alphas[..., None] / 2
        else:
            slope = level
        push = (slope / np.where(length > 0, length, 1) @ self.members.T)[:, None] * self.beta
        # The latent groups' own coefficients are unknown, so only feasibility can be seen.
        is_smooth = (self.beta != 0) & (not isinstance(self.penalty, LatentGroupLasso))
        smooth = np.abs(self.gradient + push + kink * np.sign(self.beta))
        smooth = (
            smooth / np.where(self.spreads > 0, self.spreads, 1) - self.blur[:, None, None]
        ).clip(0)
        rest = self.norms((np.abs(self.pull()) - kink).clip(0) * ~is_smooth)
        rest = (rest - slope * (self.norms(is_smooth) == 0)).clip(0)
        shortest = np.where(self.members.T & (self.spreads > 0), self.spreads, np.inf).min(axis=1)
        if isinstance(self.penalty, LatentGroupLasso):
            shortest = (self.members.T * self.spreads).max(axis=1).clip(1e-300)
        distance = np.hypot(self.norms(smooth * is_smooth), rest / shortest)
        return distance[:, self.is_open].max(axis=1, initial=0)
