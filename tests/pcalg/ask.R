# Answers the problems in one JSON file with pcalg, and writes the answers to another.
# Usage: Rscript ask.R problems.json answers.json
# Positions count from 0 in both files. reference.py writes the problems and reads the answers.

suppressMessages(library(pcalg))

SECONDS <- 60

named <- function(m) {
  dimnames(m) <- rep(list(as.character(seq_len(nrow(m)))), 2)
  m
}
as_graph <- function(m) new("graphAM", named(m), edgemode = "directed") |> as("graphNEL")
as_matrix <- function(g) unname(as(g, "matrix") != 0) * 1

separating_sets <- function(sepset) {
  found <- list()
  for (a in seq_along(sepset)) for (b in seq_len(a - 1)) {
    given <- sort(unique(c(sepset[[a]][[b]], sepset[[b]][[a]])))
    if (length(given)) found[[length(found) + 1]] <- I(c(b, a, given) - 1)
  }
  found
}

search <- function(problem) {
  statistics <- list(C = problem$correlation, n = problem$n)
  arguments <- list(statistics, gaussCItest, p = nrow(problem$correlation))
  if (length(problem$options$contextVars)) {
    problem$options$contextVars <- problem$options$contextVars + 1
  }
  fit <- suppressWarnings(do.call(problem$call, c(arguments, problem$options)))
  is_pag <- is(fit, "fciAlgo")
  amat <- if (is_pag) fit@amat else t(as(fit@graph, "matrix"))
  p_max <- pmax(fit@pMax, t(fit@pMax), 0)
  list(
    amat = unname(amat),
    separating_sets = separating_sets(fit@sepset),
    p_max = I(signif(p_max[upper.tri(p_max)], 6)),
    n_tests = I(fit@n.edgetests),
    n_tests_pdsep = I(if (is_pag) fit@n.edgetestsPDSEP else 0),
    valid = if (problem$call == "pc") isValidGraph(named(amat), "cpdag")
  )
}

conversions <- function(problem) {
  dag <- as_graph(problem$dag)
  oracle <- list(g = dag, jp = RBGL::johnson.all.pairs.sp(dag))
  pag <- dag2pag(oracle, dsepTest, dag, L = problem$hidden + 1, alpha = 0.5)@amat
  extension <- pdag2dag(as_graph(problem$pdag))
  test <- as.character(problem$test + 1)
  list(
    dag2cpdag = as_matrix(dag2cpdag(dag)),
    dag2pag = unname(pag),
    pag2magAM = unname(pag2magAM(named(pag), problem$root + 1)),
    pdag2dag = if (extension$success) as_matrix(extension$graph),
    dsep = dsep(test[1], test[2], test[-(1:2)], dag, oracle$jp),
    shd = shd(as_graph(problem$pdag), dag2cpdag(dag))
  )
}

orientation <- function(problem) {
  p <- nrow(problem$adjacent)
  rows <- function(triples) if (length(triples)) asplit(triples + 1, 1)
  sepset <- rep(list(vector("list", p)), p)
  for (t in rows(problem$separating)) sepset[[t[1]]][[t[3]]] <- c(sepset[[t[1]]][[t[3]]], t[2])
  code <- function(t) triple2numb(p, t[1], t[2], t[3])
  ambiguous <- unlist(lapply(rows(problem$ambiguous), code))
  list(amat = udag2pag(problem$adjacent, sepset, problem$rules, ambiguous))
}

gauss <- function(problem) {
  test <- problem$test + 1
  statistics <- list(C = problem$correlation, n = problem$n)
  list(p = suppressWarnings(gaussCItest(test[1], test[2], test[-(1:2)], statistics)))
}

with_targets <- function(problem) {
  options <- problem$options
  last <- ncol(problem$rows)
  targets <- lapply(problem$targets, function(target) as.integer(unlist(target$nodes) + 1))
  penalty <- if (is.null(options$penalty)) log(nrow(problem$rows)) else options$penalty
  score <- new("GaussL0penIntScore", problem$rows[, -last], targets, as.integer(problem$rows[, last] + 1),
    lambda = penalty / 2, intercept = options$intercept
  )
  given <- list(phase = options$phase, maxDegree = options$max_degree, fixedGaps = options$fixed_gaps)
  fit <- do.call(gies, c(list(score), Filter(length, given)))
  list(amat = unname(t(as(fit$essgraph, "matrix")) * 1))
}

script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "questions.R"))

answer <- function(problem) {
  setTimeLimit(cpu = SECONDS)
  on.exit(setTimeLimit())
  solve <- switch(problem$call,
    conversions = conversions, gaussCItest = gauss, udag2pag = orientation,
    gac = criterion, ida = effects, gies = with_targets, search
  )
  tryCatch(solve(problem), error = function(e) list(error = conditionMessage(e)))
}

files <- commandArgs(trailingOnly = TRUE)
problems <- jsonlite::fromJSON(files[1], simplifyDataFrame = FALSE)
answers <- list(version = format(packageVersion("pcalg")), answers = lapply(problems, answer))
jsonlite::write_json(answers, files[2], auto_unbox = TRUE, digits = NA, null = "null")
