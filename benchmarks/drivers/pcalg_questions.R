# Usage: Rscript pcalg_questions.R PROBLEM.json
# Prints the CPU seconds of one of pcalg's calls, as a mean over the problem's pairs of nodes. A
# call that reaches the cap counts as having taken that long.
problem <- jsonlite::fromJSON(commandArgs(trailingOnly = TRUE)[1])
job <- problem$job
if (job == "minimal") {
  graph <- dagitty::dagitty(problem$dagitty)
} else {
  suppressMessages(library(pcalg))
  amat <- problem$amat
  dimnames(amat) <- rep(list(as.character(seq_len(nrow(amat)))), 2)
  type <- problem$type
  if (type == "cpdag") graph <- as(new("graphAM", t(amat), edgemode = "directed"), "graphNEL")
  rows <- problem$rows
  covariance <- cov(rows)
}
resampled <- function(search) {
  for (i in seq_len(problem$replicates)) search(rows[sample(nrow(rows), replace = TRUE), ])
}
tested <- function(search, ...) {
  function(rows) search(list(C = cor(rows), n = nrow(rows)), gaussCItest, 0.01, p = ncol(rows), ...)
}
run <- function(x, other, y) switch(job,
  gac = gac(amat, x, y, integer(), type),
  minimal = dagitty::adjustmentSets(graph, paste0("X", x), paste0("X", y)),
  optimal = try(optAdjSet(amat, x, y), silent = TRUE),
  backdoor = backdoor(if (type == "pag") amat else t(amat), x, y, type),
  descendants = possDe(amat, x, ds = type != "pag", type = type),
  ida = ida(x, y, covariance, graph),
  ida_optimal = ida(x, y, covariance, graph, "optimal"),
  joint_ida = jointIda(c(x, other), y, covariance, graph, type = "cpdag"),
  gies = gies(new("GaussL0penIntScore", rows, c(list(integer()), as.list(problem$targets)), problem$conditions)),
  jci = tested(fci, m.max = 3, jci = "123", contextVars = 1:3, selectionBias = FALSE)(rows),
  bootstrap_pc = resampled(tested(pc)),
  bootstrap_rfci = resampled(tested(rfci)),
  bootstrap_fci = resampled(tested(fci, m.max = 3)),
  bootstrap_ges = resampled(function(rows) ges(new("GaussL0penObsScore", rows)))
)
timed <- function(nodes) {
  start <- proc.time()
  setTimeLimit(cpu = problem$cap)
  tryCatch(run(nodes[1], nodes[2], nodes[3]), error = function(e) {
    if (!grepl("time limit", conditionMessage(e))) stop(e)
  })
  setTimeLimit()
  sum((proc.time() - start)[1:2])
}
if (nrow(problem$pairs) > 1) invisible(timed(problem$pairs[1, ])) # Methods load on first use.
cat(mean(apply(problem$pairs, 1, timed)), "\n")
