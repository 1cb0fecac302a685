# Values cross to Python as list(type, bare data, attribute names, attribute values).

serve <- function(name, arguments) {
  warnings <- character()
  note <- function(w) {
    warnings <<- c(warnings, explain(w))
    invokeRestart("muffleWarning")
  }
  error <- character()
  value <- tryCatch(
    withCallingHandlers(pack(do.call(name, unpack(arguments), quote = TRUE)), warning = note),
    error = function(e) {
      error <<- explain(e)
      pack(NULL)
    }
  )
  list(value, error, unique(warnings))
}

explain <- function(condition) enc2utf8(trimws(paste(conditionMessage(condition), collapse = " ")))

pack <- function(x) {
  if (is.null(x)) {
    return(list("NULL", list(), character(), list()))
  }
  type <- typeof(x)
  if (isS4(x) || !type %in% c("logical", "integer", "double", "character", "list")) {
    type <- "object"
    extras <- describe(x)
    x <- serialize(x, NULL)
  } else {
    extras <- as.list(attributes(x))
    attributes(x) <- NULL
    x <- switch(type, list = lapply(x, pack), character = enc2utf8(x), x)
  }
  list(type, x, as.character(names(extras)), unname(lapply(extras, pack)))
}

unpack <- function(packed) {
  x <- packed[[2]]
  extras <- lapply(packed[[4]], unpack)
  names(extras) <- packed[[3]]
  switch(packed[[1]],
    "NULL" = NULL,
    object = unserialize(x),
    graphNEL = graph_nel(extras$amat),
    list = `attributes<-`(lapply(x, unpack), extras),
    `attributes<-`(x, extras)
  )
}

# What Python can read of an object: its class, its slots or fields, and any graph that it holds.
describe <- function(x) {
  is <- function(class) isS4(x) && methods::is(x, class)
  about <- list(class = class(x)[1])
  if (is("graph")) {
    about$weights <- methods::as(x, "matrix")
  } else if (is("ParDAG") || is("EssGraph")) {
    about$weights <- methods::as(x, "matrix") * 1
    dimnames(about$weights) <- list(x$.nodes, x$.nodes)
  } else if (isS4(x) && !is("envRefClass")) {
    about$slots <- attributes(x)[setdiff(methods::slotNames(x), c("call", ".Data"))]
    if (is("pcAlgo")) about$amat <- unclass(methods::as(x, "amat"))
  }
  about
}

# The graph package's form of a matrix in which [a, b] is 1 for a -> b, and both are for a -- b.
graph_nel <- function(amat) {
  nodes <- colnames(amat)
  edges <- lapply(seq_along(nodes), function(a) {
    ends <- unname(which(amat[a, ] != 0))
    list(edges = ends, weights = rep(1, length(ends)))
  })
  graph::graphNEL(nodes, stats::setNames(edges, nodes), edgemode = "directed")
}
