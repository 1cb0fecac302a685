# Usage: Rscript pcalg_searches.R CORRELATION.csv N SEARCH ALPHA M_MAX ANSWER.csv
# Writes the adjacency matrix, and prints the CPU seconds of the search alone. The skeleton is the
# C++ one. A quick search is run several times, and the least time counts.
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(pcalg))
statistics <- list(C = unname(as.matrix(read.csv(args[1], header = FALSE))), n = as.numeric(args[2]))
run <- function(search, ...) {
  search(
    statistics, gaussCItest, alpha = as.numeric(args[4]), p = nrow(statistics$C),
    m.max = as.numeric(args[5]), ...
  )
}
search <- switch(args[3],
  skeleton = function() t(as(run(skeleton, method = "stable.fast")@graph, "matrix")),
  pc = function() t(as(run(pc)@graph, "matrix")),
  fci = function() run(fci)@amat,
  rfci = function() run(rfci)@amat
)
seconds <- c()
while (length(seconds) < 7 && sum(seconds) < 1) {
  seconds <- c(seconds, sum(system.time(answer <- search())[1:2]))
}
write.table(answer, args[6], sep = ",", row.names = FALSE, col.names = FALSE)
cat(min(seconds), "\n")
