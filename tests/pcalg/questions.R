# pcalg's answers to the problems of questions.py. ask.R reads this file.

# An error is an answer too: pcalg refuses some questions, and the tests say which.
attempt <- function(value) {
  tryCatch(suppressMessages(suppressWarnings(value)), error = function(e) NULL)
}
positions <- function(nodes) if (!is.null(nodes)) I(sort(as.numeric(nodes)) - 1)

criterion <- function(problem) {
  amat <- named(problem$amat)
  type <- problem$type
  x <- problem$x + 1
  y <- problem$y + 1
  valid <- function(z) gac(amat, x, y, unlist(z) + 1, type)$gac
  single <- length(x) == 1 && length(y) == 1 && type != "pdag"
  is_pag <- type %in% c("mag", "pag")
  # For a DAG or a CPDAG, backdoor reads the transpose of the matrix that gac reads.
  set <- if (single) c(backdoor(if (is_pag) amat else t(amat), x, y, type), numeric())
  optimal <- if (!is_pag) attempt(c(optAdjSet(amat, x, y), numeric()))
  related <- function(search) positions(attempt(search(amat, x[1], ds = !is_pag, type = type)))
  list(
    gac = I(vapply(problem$sets, function(set) valid(set$z), TRUE)),
    has_backdoor = if (single) !anyNA(set),
    backdoor = if (!anyNA(set)) positions(set),
    optAdjSet = positions(optimal),
    possDe = related(possDe),
    possAn = related(possAn)
  )
}

effects <- function(problem) {
  graph <- as_graph(t(problem$amat))
  x <- problem$x + 1
  y <- problem$y + 1
  covariance <- problem$covariance
  type <- problem$type
  single <- function(...) I(c(attempt(ida(x[1], y, covariance, graph, type = type, ...)), numeric()))
  joint <- function(technique) {
    attempt(t(jointIda(x, y, covariance, graph, technique = technique, type = type)))
  }
  list(
    local = single(), global = single("global"), optimal = single("optimal"),
    y_notparent = single(y.notparent = TRUE),
    several = attempt(t(ida(x, y, covariance, graph, "optimal", type = type))),
    RRC = joint("RRC"), MCD = joint("MCD")
  )
}
