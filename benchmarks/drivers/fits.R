# Fit each problem in a folder with ggm or lavaan.
# Problem k is k-matrix.csv and k-graph.csv (ggm's coding); sizes.csv holds each n.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
setwd(arguments[2])
tol <- as.numeric(arguments[3])
suppressMessages(library(peer, character.only = TRUE))

square <- function(k, what) {
  values <- as.matrix(read.csv(sprintf("%d-%s.csv", k, what)))
  rownames(values) <- colnames(values)
  values
}

with_ggm <- function(graph, S, n) {
  setTimeLimit(elapsed = 5)
  on.exit(setTimeLimit())
  began <- Sys.time()
  deviance <- fitAncestralGraph(graph, S, n, tol = tol)$dev
  data.frame(deviance, seconds = as.numeric(Sys.time() - began, units = "secs"))
}

with_lavaan <- function(graph, S, n) {
  name <- colnames(graph)
  causes <- which(graph %% 100 == 1, arr.ind = TRUE)
  pairs <- which((graph >= 100 & upper.tri(graph)) | diag(nrow(graph)) == 1, arr.ind = TRUE)
  model <- c(
    sprintf("%s ~ %s", name[causes[, 2]], name[causes[, 1]]),
    sprintf("%s ~~ %s", name[pairs[, 1]], name[pairs[, 2]])
  )
  fit <- lavaan(model, sample.cov = S, sample.nobs = n, sample.cov.rescale = FALSE,
                fixed.x = FALSE, control = list(rel.tol = tol))
  stopifnot(lavInspect(fit, "converged"))
  raw <- parameterEstimates(fit)
  standardized <- standardizedSolution(fit)
  data.frame(raw[c("lhs", "op", "rhs", "est", "se")], std = standardized$est.std,
             std_se = standardized$se, loglik = as.numeric(logLik(fit)))
}

run <- if (peer == "ggm") with_ggm else with_lavaan
sizes <- read.csv("sizes.csv")$n
answers <- lapply(seq_along(sizes), function(k) {
  graph <- square(k, "graph")
  S <- square(k, "matrix")
  tryCatch(cbind(problem = k - 1, run(graph, S, sizes[k])), error = function(e) NULL)
})
write.csv(do.call(rbind, answers), "answers.csv", row.names = FALSE)
