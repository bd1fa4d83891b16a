"""Objectives and certificates in plain NumPy, which shares nothing with the library.

The axes are alphas, responses, and then rows or columns.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, kl_div, logsumexp, ndtri, softmax, xlogy

from proximal_rs import (
    GeneralizedLasso,
    GroupElasticNet,
    GroupMCP,
    GroupSCAD,
    LatentGroupLasso,
    NegativeBinomial,
    Quantile,
    Slope,
    SparseGroupLasso,
    Tweedie,
)

DELTA = 1.345


def cox(y, link, share):
    """The loss with Efron's ties, its gradient, and its gap as a sum of multinomial terms."""
    loss, gradient, terms = np.zeros(len(link)), -share * y[:, 1] * np.ones_like(link), []
    stops, events = y[:, 0], y[:, 1] == 1
    starts, strata = y[:, 2:].T if y.shape[1] > 2 else np.full((2, len(y)), -1)
    for time, stratum in set(zip(stops[events], strata[events], strict=True)):
        at_risk = (starts < time) & (time <= stops) & (strata == stratum)
        ends = at_risk & events & (stops == time)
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


def tweedie(power, y, link):
    """Each row's loss, slope and gap. The loss is a sum of two exponentials, so every split of the
    dual slope between them bounds the gap. Bisection finds the best split."""
    a, b = 2 - power, power - 1
    rising, falling = np.exp(a * link).clip(1e-300), (y * np.exp(-b * link)).clip(1e-300)

    def gap(scale):
        low, high = 0 * link, (1 - scale) * np.maximum(rising, falling) * (y > 0)
        for _ in range(50):
            middle = (low + high) / 2
            is_past = np.log(scale + middle / rising) / a > -np.log(scale + middle / falling) / b
            low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
        return kl_div(scale * rising + low, rising) / a + kl_div(scale * falling + low, falling) / b

    return rising / a + falling / b - y**a / (a * b), rising - falling, gap


def is_nonsmooth(family):
    return family == "sqrt" or isinstance(family, Quantile)


def nonsmooth_loss(family, residuals, share):
    if family == "sqrt":
        return np.sqrt(residuals**2 @ share)
    return np.maximum(family.q * residuals, (family.q - 1) * residuals) @ share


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
    if family == "gamma":
        ratio = (y * np.exp(-link)).clip(1e-300)
        loss = ratio + link - np.log(y) - 1
        return mean(loss), share * (1 - ratio), lambda s: mean(kl_div(1 - s + s * ratio, ratio))
    if isinstance(family, Tweedie):
        losses, slopes, gaps = tweedie(family.power, y, link)
        return mean(losses), share * slopes, lambda s: mean(gaps(s))
    if isinstance(family, NegativeBinomial):
        # It is the binomial loss of y successes and θ failures.
        theta, odds = family.theta, link - np.log(family.theta)
        m, rest = expit(odds), expit(-odds)
        both, ys = (y + theta) * np.hstack([m, rest]).clip(1e-300), np.stack([y, theta + 0 * y])
        loss = xlogy(y, y / (y + theta)) + y * np.logaddexp(0, -odds)
        loss += theta * (np.logaddexp(0, odds) - np.log1p(y / theta))
        slope = theta * m - y * rest
        return mean(loss), share * slope, lambda s: mean(kl_div((1 - s) * ys + s * both, both))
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


def descending(entries):
    """Each alpha's magnitudes, of all responses together, from the largest down."""
    return np.sort(np.abs(entries).reshape(len(entries), -1))[:, ::-1]


def latent_norm(beta, members, weights):
    """The least `Σ weights · ‖part‖` over parts on the groups that add up to `beta`.

    Each step splits every column among its groups in proportion to their `‖part‖ / weight`, which
    lowers the sum (Obozinski, Jacob and Vert 2011, Group lasso with overlaps). Any split gives an
    upper bound, and any dual vector a lower one.
    """
    squares = (beta**2).sum(axis=1) * members.any(axis=1)
    sizes = np.sqrt(squares @ members) / weights
    for _ in range(20_000):
        totals = (sizes @ members.T).clip(1e-150)
        dual_norms = np.sqrt(squares / totals**2 @ members) / weights
        sizes = sizes * dual_norms
        upper = sizes @ weights**2
        lower = (squares / totals).sum(axis=1) / dual_norms.max(axis=1, initial=1e-150)
        if np.all(upper - lower <= 1e-7 * upper):
            break
    return upper


class Plain:
    """A path of `fit_path(**problem)`, measured again. `scales` replace the standardisation."""

    def __init__(self, path, X, y, groups, family, sample_weight, offset, scales=None, **settings):
        kept, self.penalty = sample_weight > 0, settings["penalty"]
        self.positive, self.alphas = settings["positive"], path.alphas[:, None]
        X = np.asarray(X.toarray() if sp.issparse(X) else X, np.longdouble)[kept]
        y = (y.to_numpy(float) if hasattr(y, "columns") else y)[kept]
        share = sample_weight[kept] / sample_weight.sum()
        self.has_intercept = settings["fit_intercept"] and family != "cox"
        is_centred = self.has_intercept or family == "cox"
        centres = is_centred * (X[0] + share @ (X - X[0]))
        coefs = path.coefs.reshape(len(path), -1, X.shape[1])
        levels = np.float64(path.intercepts.reshape(len(path), -1) + coefs @ centres)
        sizes = np.abs(coefs) @ np.sqrt(share @ np.float64(X) ** 2) + np.abs(levels)
        raw, X = np.float64(X), np.float64(X - centres)
        link = offset[kept].T + levels[..., None] + coefs @ X.T
        # What rounding the coefficients does to a row's predictor.
        self.blur = 1e-14 * (sizes.sum(axis=1) + np.abs(link).max(axis=(1, 2)))

        if scales is not None:
            X, coefs = X / np.where(scales > 0, scales, np.inf), coefs * scales
        self.X, self.beta, weights, self.skew = standardised(
            raw, X, share, coefs, groups, settings["standardize"]
        )
        weights = weights if settings["group_weights"] is None else settings["group_weights"]
        self.members = np.zeros((X.shape[1], len(groups)), bool)
        for k, columns in enumerate(groups):
            self.members[columns, k] = True
        self.weights, self.is_open = weights, np.isfinite(weights)
        self.is_free = ~self.members.any(axis=1)
        self.levels = self.alphas * np.where(self.is_open, weights, 0)
        self.family, self.share, self.spreads = family, share, np.sqrt(share @ self.X**2)

        if is_nonsmooth(family):
            self.target = y - offset[kept]
            self.loss = nonsmooth_loss(family, y - link[:, 0], share)
            return
        self.loss, slopes, self.loss_share = loss_terms(family, y, link, share)
        self.gradient = slopes @ self.X
        self.intercept_slope = np.abs(slopes.sum(axis=2)).max(axis=1) * self.has_intercept
        # From here on, the blur is that of a row's slope. A log link's curvature has no bound.
        if family in ("poisson", "gamma") or isinstance(family, Tweedie | NegativeBinomial):
            curvatures = (loss_terms(family, y, link + 1e-3, share)[1] - slopes) / (1e-3 * share)
            self.blur *= curvatures.max(axis=(1, 2))
        self.blur += 1e-13 * np.sqrt((slopes**2 @ (1 / share)).sum(axis=1))
        self.size = np.abs(self.beta).sum(axis=1) @ self.spreads + np.sqrt(self.loss.clip(0))

    def slope_weights(self):
        count = self.beta[0].size
        return ndtri(1 - self.penalty.fdr * np.arange(1, count + 1) / (2 * count))

    def norms(self, entries):
        return np.sqrt((entries**2).sum(axis=1) @ self.members)

    def penalty_value(self, beta):
        is_allowed = self.is_free | self.members[:, self.is_open].any(axis=1)
        assert not beta[..., ~is_allowed].any()
        assert not self.positive or np.all(beta[..., ~self.is_free] >= 0)
        if isinstance(self.penalty, LatentGroupLasso):
            members, weights = self.members[:, self.is_open], self.weights[self.is_open]
            return self.alphas[:, 0] * latent_norm(beta, members, weights)
        if isinstance(self.penalty, Slope):
            return self.alphas[:, 0] * (descending(beta) @ self.slope_weights())
        if isinstance(self.penalty, GeneralizedLasso):
            return self.alphas[:, 0] * np.abs(beta @ self.penalty.D.T).sum(axis=(1, 2))
        length, level = self.norms(beta), self.levels
        if isinstance(self.penalty, SparseGroupLasso):
            each = (level * length + self.alphas * (np.abs(beta).sum(axis=1) @ self.members)) / 2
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

    def penalty_rounding(self, penalty):
        """The error that a whitening, or cancellation in `Dβ`, leaves in the penalty's value."""
        if isinstance(self.penalty, GeneralizedLasso):
            terms = np.abs(self.beta) @ np.abs(self.penalty.D.T)
            return 8 * np.finfo(float).eps * self.alphas[:, 0] * terms.sum(axis=(1, 2))
        return self.skew * penalty

    def free_directions(self):
        """Rows that span the directions in which the penalty does not change."""
        if isinstance(self.penalty, GeneralizedLasso):
            return np.linalg.svd(self.penalty.D)[2][len(self.penalty.D) :]
        return np.eye(len(self.is_free))[self.is_free]

    def descent(self):
        """Minus the gradient, less its rounding error and what a sign constraint absorbs."""
        noise = self.blur[:, None, None] * self.spreads
        descent = self.gradient.clip(-noise, noise) - self.gradient
        return np.where(self.positive & ~self.is_free, descent.clip(0), descent)

    def gap(self, penalty):
        """The duality gap at the largest feasible multiple of the loss's gradient."""
        descent, scale, conjugate = self.descent(), np.ones((len(self.alphas), 1, 1)), 0
        if isinstance(self.penalty, GroupElasticNet):
            excess = (self.norms(descent) - self.levels / 2).clip(0)[:, self.is_open]
            conjugate = (excess**2 / self.levels[:, self.is_open]).sum(axis=1)
        elif isinstance(self.penalty, Slope):
            ratios = descending(descent).cumsum(axis=1) / (
                self.alphas * self.slope_weights().cumsum()
            )
            scale /= ratios.max(axis=1, initial=1)[:, None, None]
        elif isinstance(self.penalty, GeneralizedLasso):
            inverse = np.linalg.pinv(self.penalty.D)
            noise = self.blur[:, None, None] * (self.spreads @ np.abs(inverse))
            duals = descending((np.abs(self.gradient @ inverse) - noise).clip(0))
            scale /= (duals / self.alphas).max(axis=1, initial=1)[:, None, None]
        else:
            share, low = 0.5 * isinstance(self.penalty, SparseGroupLasso), 0 * scale
            for _ in range(54):
                middle = (low + scale) / 2
                shrunk = (middle * np.abs(descent) - share * self.alphas[..., None]).clip(0)
                fits = (self.norms(shrunk) <= (1 - share) * self.levels)[:, self.is_open].all(1)
                low[fits], scale[~fits] = middle[fits], middle[~fits]
        gained = (scale * self.gradient * self.beta)[..., ~self.is_free].sum(axis=(1, 2))
        return self.loss_share(scale) + penalty + conjugate + gained

    def violation(self):
        """The largest distance of a group's gradient from the subdifferential, for unit columns."""
        length, level, l1_level = self.norms(self.beta), self.levels, 0
        if isinstance(self.penalty, GroupMCP):
            slope = (level - length / 3).clip(0)
        elif isinstance(self.penalty, GroupSCAD):
            slope = ((3.7 * level - length) / 2.7).clip(0, level)
        elif isinstance(self.penalty, GroupElasticNet):
            slope = level * (1 + length) / 2
        elif isinstance(self.penalty, SparseGroupLasso):
            slope, l1_level = level / 2, self.alphas[..., None] / 2
        else:
            slope = level
        push = (slope / np.where(length > 0, length, 1) @ self.members.T)[:, None] * self.beta
        # The latent groups' own coefficients are unknown, so only feasibility can be seen.
        is_smooth = (self.beta != 0) & (not isinstance(self.penalty, LatentGroupLasso))
        smooth = np.abs(self.gradient + push + l1_level * np.sign(self.beta))
        smooth = (
            smooth / np.where(self.spreads > 0, self.spreads, 1) - self.blur[:, None, None]
        ).clip(0)
        rest = self.norms((np.abs(self.descent()) - l1_level).clip(0) * ~is_smooth)
        rest = (rest - slope * (self.norms(is_smooth) == 0)).clip(0)
        shortest = np.where(self.members.T & (self.spreads > 0), self.spreads, np.inf).min(axis=1)
        if isinstance(self.penalty, LatentGroupLasso):
            shortest = (self.members.T * self.spreads).max(axis=1).clip(1e-300)
        distance = np.hypot(self.norms(smooth * is_smooth), rest / shortest)
        return distance[:, self.is_open].max(axis=1, initial=0)
