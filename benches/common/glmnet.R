# Times glmnet on the arrays in the working directory. Arguments: family, n, p, and a threshold or "cv".
suppressMessages(library(glmnet))
options(warn = -1)
args <- commandArgs(TRUE)
family <- args[1]
dims <- as.integer(args[2:3])
read <- function(name) readBin(name, "double", file.size(name) / 8)

x <- if (file.exists("X")) matrix(read("X"), dims[1]) else
  Matrix::sparseMatrix(i = read("indices"), p = read("indptr"), x = read("data"), dims = dims, index1 = FALSE)
y <- read("y")
if (family == "cox") y <- do.call(survival::Surv, unname(as.list(data.frame(matrix(y, dims[1])))))
if (family == "multinomial") y <- factor(y)
alphas <- read("alphas")
folds <- read("folds")

run <- function(f, ...) f(x, y, family = family, lambda = alphas, standardize = FALSE,
                          type.multinomial = "grouped", cox.ties = "efron", ...)
# A first call loads what the others need, as a short path does for the other solvers.
invisible(glmnet(x, y, family = family, lambda = alphas[1], standardize = FALSE, cox.ties = "efron"))
invisible(gc())
start <- Sys.time()
fit <- if (args[4] == "cv") run(cv.glmnet, foldid = folds)$glmnet.fit else
  run(glmnet, control = list(thresh = as.numeric(args[4]), maxit = 1e8))
cat(as.numeric(Sys.time() - start, units = "secs"))
parts <- if (family == "multinomial") coef(fit) else list(if (family == "cox") rbind(0, fit$beta) else coef(fit))
writeBin(unlist(lapply(parts, as.vector)), "fit")
