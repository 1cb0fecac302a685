# Usage: Rscript equivalents.R CHECKOUT DATA.csv GRAPH.csv
# GRAPH is in the "ggm" coding. Prints how many members greedyBAPs finds, and the seconds it took.
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(ggm))
for (file in list.files(file.path(args[1], "R"), full.names = TRUE)) source(file)
data <- read.csv(args[2])
graph <- as.matrix(read.csv(args[3]))
rownames(graph) <- colnames(graph)
seconds <- system.time(
  found <- fastFindEquivalentModels(
    list(mg = graph), c(), list(), NA, 1e-9,
    depth.max = choose(ncol(data), 2), n = nrow(data), covMat = cov(data), verbose = FALSE
  )
)
cat("\n", length(found$res), seconds[["elapsed"]], "\n")
