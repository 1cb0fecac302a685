# Lists adjustment sets with dagitty, to which pcalg's `adjustment` hands the job.
# Usage: Rscript dagitty.R problems.json answers.json

answer <- function(problem) {
  graph <- dagitty::dagitty(problem$graph)
  lapply(c(minimal = "minimal", all = "all", canonical = "canonical"), function(type) {
    sets <- dagitty::adjustmentSets(graph, problem$x, problem$y, type)
    I(vapply(unname(sets), function(set) paste(sort(unlist(set)), collapse = ""), ""))
  })
}

files <- commandArgs(trailingOnly = TRUE)
problems <- jsonlite::fromJSON(files[1], simplifyDataFrame = FALSE)
answers <- list(version = format(packageVersion("dagitty")), answers = lapply(problems, answer))
jsonlite::write_json(answers, files[2], auto_unbox = TRUE)
