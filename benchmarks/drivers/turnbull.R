# Usage: Rscript turnbull.R CHECKOUT DATA.csv ANSWER.csv ALPHA
# Writes the graph in the "pag" coding, and prints the seconds that the search took.
args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[2])
setwd(args[1])
suppressMessages({
  library(tidyverse)
  source("ADMG_hyrbid_learning.r")
})
seconds <- system.time(found <- ADMG_hybrid_learning(data, alpha_fci = as.numeric(args[4])))
graph <- Find(function(part) is(part, "fciAlgo"), found)
write.csv(graph@amat, args[3], row.names = FALSE)
cat("\n", seconds[["elapsed"]], "\n")
