"""The recipes of docs/comparison.md, each beside proximal's fit of the same model.

It prints the largest difference in a coefficient, and fails if that reaches 1e-3. The peers are
called as that page shows, and not through the adapters of the races.
"""

# Needs: numpy-1 conda

import io
import subprocess

import adelie as ad
import numpy as np
import skglm
from sklearn import linear_model

from common import options, report
from common.solvers import rscript
from proximal_rs import GroupElasticNet, fit_path

A, N, K, MIX = 0.05, 200, 3, 0.3
SIZES = np.array([2, 3, 2])
LABELS = np.arange(3).repeat(SIZES)

rng = np.random.default_rng(0)
X = np.asfortranarray(rng.normal(1, [1, 3, 0.5, 2, 1, 1, 4], (N, 7)))
link = X[:, :4] @ [0.6, -0.15, 0, 0.2]
Y = {
    "gaussian": 3 * rng.normal(link),
    "binomial": 1.0 * (rng.logistic(link) > 0.5),
    "poisson": 1.0 * rng.poisson(np.exp(link / 2)),
    "multinomial": np.digitize(rng.logistic(link), [0, 1.5]),
    "mgaussian": rng.normal(np.outer(link, [1, -1, 0])),
    "cox": np.c_[np.ceil(10 * rng.exponential(np.exp(-link))), rng.random(N) < 0.8],
}


def compare(peer: str, family: str, theirs: np.ndarray, **settings: object) -> None:
    own = "gaussian" if family == "mgaussian" else family
    ours = fit_path(X, Y[family], family=own, alphas=[A], tol=1e-12, **settings).coefs[0]
    distance = np.abs(theirs.squeeze() - ours).max()
    report.row(peer, family, f"{distance:.0e}")
    if not distance < 1e-3:
        raise SystemExit("this recipe gives another fit")


def glmnet(family: str, settings: str = f"lambda = {A}") -> np.ndarray:
    y = "survival::Surv(d[, 8], d[, 9])" if family == "cox" else "d[, -(1:7)]"
    script = (
        'd <- as.matrix(read.table(file("stdin")));'
        f'b <- glmnet::glmnet(d[, 1:7], {y}, "{family}", {settings},'
        "control = list(thresh = 1e-15))$beta;"
        "cat(format(as.matrix(if (is.list(b)) do.call(cbind, b) else b), digits = 15))"
    )
    np.savetxt(table := io.StringIO(), np.c_[X, Y[family]])
    out = subprocess.check_output([rscript(), "-e", script], input=table.getvalue(), text=True)
    return np.array(out.split(), float).reshape(-1, 7)


def adelie(glm: object, alpha: float = A, **settings: object) -> np.ndarray:
    state = ad.grpnet(
        X, glm, groups=SIZES.cumsum() - SIZES, lmda_path=[alpha], penalty=np.sqrt(SIZES),
        early_exit=False, tol=1e-16, irls_tol=1e-15, progress_bar=False, **settings,
    )  # fmt: skip
    return state.betas[-1].toarray().reshape(7, -1).T


def main() -> None:
    options.parser().parse_args()
    report.header("Peer", "Family", "Difference")
    y, net, raw = Y["gaussian"], GroupElasticNet(MIX), {"standardize": False}
    lasso = linear_model.Lasso(A, tol=1e-12)
    compare("scikit-learn", "gaussian", lasso.fit(X, y).coef_, **raw)
    mixed = linear_model.ElasticNet(A, l1_ratio=MIX, tol=1e-12)
    compare("scikit-learn, elastic net", "gaussian", mixed.fit(X, y).coef_, penalty=net, **raw)
    saga = linear_model.LogisticRegression(l1_ratio=1, C=1 / (N * A), solver="saga", tol=1e-10)
    saga.set_params(max_iter=10**5).fit(X, Y["binomial"])
    compare("scikit-learn", "binomial", saga.coef_, **raw)

    raw["groups"] = LABELS
    grouped = skglm.GroupLasso(SIZES.tolist(), alpha=A, weights=np.sqrt(SIZES), tol=1e-12)
    compare("skglm", "gaussian", grouped.fit(X, y).coef_, **raw)
    for family in "gaussian", "binomial", "poisson":
        compare("adelie", family, adelie(getattr(ad.glm, family)(Y[family])), **raw)
    tasks, classes = Y["mgaussian"], np.eye(K)[Y["multinomial"]]
    compare("adelie", "mgaussian", adelie(ad.glm.multigaussian(tasks), A / K), **raw)
    compare("adelie", "multinomial", adelie(ad.glm.multinomial(classes), A / K), **raw)
    time, event = Y["cox"].T.copy()
    compare("adelie", "cox", adelie(ad.glm.cox(0 * time, time, event), intercept=False), **raw)

    for family in "gaussian", "binomial", "poisson", "mgaussian":
        compare("glmnet", family, glmnet(family))
    for family, more in (
        ("multinomial", 'type.multinomial = "grouped"'),
        ("cox", 'cox.ties = "efron"'),
    ):
        compare("glmnet", family, glmnet(family, f"lambda = {A}, {more}"))
    total = MIX + (1 - MIX) * y.std()
    mixed = glmnet("gaussian", f"lambda = {A * total}, alpha = {MIX / total}")
    compare("glmnet, elastic net", "gaussian", mixed, penalty=net)


if __name__ == "__main__":
    main()
