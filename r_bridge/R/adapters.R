# The calls behind backend = "r". Nodes are numbered here, so users' names never reach R.

numbered <- function(matrix) {
  dimnames(matrix) <- rep(list(as.character(seq_len(ncol(matrix)))), 2)
  matrix
}

constraint_search <- function(method, correlation, n, options) {
  fixed <- list(
    suffStat = list(C = correlation, n = n), indepTest = pcalg::gaussCItest, p = ncol(correlation)
  )
  found <- call_function("pcalg", method, c(fixed, options))
  is_pag <- methods::is(found, "fciAlgo")
  separators <- unlist(found@sepset, recursive = FALSE)
  list(
    amat = unname(if (is_pag) found@amat else unclass(methods::as(found, "amat"))),
    p_max = unname(found@pMax),
    separator_rows = lengths(found@sepset),
    separator_sizes = lengths(separators),
    separators = as.integer(unlist(separators)),
    n_tests = as.numeric(found@n.edgetests),
    n_tests_pdsep = if (is_pag) as.numeric(found@n.edgetestsPDSEP) else numeric()
  )
}

essential_graph <- function(rows, conditions, targeted, intercept) {
  loadNamespace("pcalg")
  # pcalg wants each set of targets once.
  every <- lapply(seq_len(nrow(targeted)), function(i) which(targeted[i, ]))
  targets <- unique(every)
  score <- methods::new(
    methods::getClass("GaussL0penIntScore", where = asNamespace("pcalg")),
    rows, targets, match(every, targets)[conditions], intercept = intercept
  )
  unname(t(methods::as(pcalg::gies(score)$essgraph, "matrix")) * 1)
}

meets_criterion <- function(amat, type, x, y, given) {
  pcalg::gac(numbered(amat), x, y, which(given), type)$gac
}

possible_effects <- function(amat, type, covariance, x, y) {
  loadNamespace("pcalg")
  graph <- methods::as(numbered(t(amat)), "graphNEL")
  if (identical(graph::edgemode(graph), "undirected")) graph::edgemode(graph) <- "directed"
  type <- if (type == "cpdag") type else "pdag"
  if (length(x) == 1) {
    return(pcalg::ida(x, y, covariance, graph, type = type))
  }
  unname(pcalg::jointIda(x, y, covariance, graph, type = type))
}

# ggm has no cap on its sweeps, and ends a loop only when `change < tol`. So `tol` is an object
# whose `<` also says yes once the same loop has asked `max_iter` times.
.S3method("<", "capped_tolerance", function(e1, e2) attr(e2, "test")(e1, parent.frame()))

fit_graph <- function(amat, correlation, max_iter, tol) {
  loop <- NULL
  asked <- 0
  converged <- TRUE
  test <- function(change, frame) {
    asked <<- if (identical(frame, loop)) asked + 1 else 1
    loop <<- frame
    if (isTRUE(change < tol)) {
      return(TRUE)
    }
    stuck <- asked >= max_iter || !is.finite(change)
    converged <<- converged && !stuck
    stuck
  }
  capped <- structure(tol, class = "capped_tolerance", test = test)
  fit <- tryCatch(
    ggm::fitAncestralGraph(numbered(amat), numbered(correlation), 2, capped),
    # Estimates that run off to infinity end in a singular system.
    error = function(e) if (!identical(conditionCall(e)[[1]], quote(solve.default))) stop(e)
  )
  if (is.null(fit)) {
    return(NULL)
  }
  p <- ncol(amat)
  unmixing <- if (is.null(fit$Bhat)) diag(p) else unname(fit$Bhat)
  # Ohat is zero for a node with no arrowhead, and there Shat gives the errors' covariance.
  errors <- unmixing %*% fit$Shat %*% t(unmixing)
  headed <- colSums(amat == 1 | amat == 100) > 0
  errors[headed, ] <- fit$Ohat[headed, ]
  errors[, headed] <- fit$Ohat[, headed]
  list(
    weights = t(diag(p) - unmixing),
    errors = unname(errors),
    # With n = 2, the deviance is twice the misfit's excess over the saturated model's.
    misfit = fit$dev / 2 + c(determinant(correlation)$modulus) + p,
    sweeps = fit$it,
    converged = converged
  )
}
