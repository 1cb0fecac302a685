# Calls to any function. Names arrive as data and are never parsed.

package_versions <- function(package) {
  suppressPackageStartupMessages(loadNamespace(package))
  c(as.character(getRversion()), utils::packageDescription(package)$Version)
}

# A function, or the constructor of a class such as pcalg's GaussL0penObsScore.
lookup <- function(package, name) {
  space <- asNamespace(package)
  if (!name %in% getNamespaceExports(space) && methods::isClass(name, where = space)) {
    return(function(...) methods::new(methods::getClass(name, where = space), ...))
  }
  getExportedValue(package, name)
}

parameters <- function(package, name) {
  f <- lookup(package, name)
  if (!is.function(f)) stop(package, "::", name, " is not a function")
  as.list(names(formals(args(f))))
}

# The arguments are bound to variables, so that a call which R stores or prints stays short.
call_function <- function(package, name, arguments) {
  scope <- new.env(parent = globalenv())
  variables <- sprintf("argument%d", seq_along(arguments))
  for (i in seq_along(arguments)) assign(variables[i], arguments[[i]], scope)
  assign(name, lookup(package, name), scope)
  eval(as.call(c(as.name(name), stats::setNames(lapply(variables, as.name), names(arguments)))), scope)
}

evaluate <- function(source) eval(parse(text = source, encoding = "UTF-8"), globalenv())
