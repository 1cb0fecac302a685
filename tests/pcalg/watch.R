# Runs pcalg's own test scripts, and writes down each search that they make as a problem for ask.R.
# Usage: Rscript watch.R pcalg/tests problems.json

suppressMessages(library(pcalg))

files <- normalizePath(commandArgs(trailingOnly = TRUE), mustWork = FALSE)
problems <- list()

watched <- function(name) {
  original <- getExportedValue("pcalg", name)
  function(...) {
    given <- as.list(match.call(original, as.call(list(original, ...))))[-1]
    options <- given[setdiff(names(given), c("suffStat", "indepTest", "p", "labels", "verbose", "u2pd"))]
    problems[[length(problems) + 1]] <<- list(
      call = name, correlation = unname(given$suffStat$C), n = given$suffStat$n, options = options
    )
    original(...)
  }
}

setwd(tempdir())
for (name in c("skeleton", "pc", "fci", "rfci")) {
  scope <- new.env()
  for (search in c("skeleton", "pc", "fci", "rfci")) scope[[search]] <- watched(search)
  scope$q <- function(...) invokeRestart("finish")
  script <- file.path(files[1], paste0("test_", name, ".R"))
  capture.output(withRestarts(source(script, local = scope), finish = function() NULL))
}
jsonlite::write_json(problems, files[2], auto_unbox = TRUE, digits = NA)
