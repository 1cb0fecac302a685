# Usage: Rscript greedy_baps.R CHECKOUT DATA.csv ANSWER.csv RANDOM_STARTS SEED
# Writes the graph in the "ggm" coding, and prints the seconds that the search took.
args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[2])
suppressMessages(library(ggm))
for (file in list.files(file.path(args[1], "R"), full.names = TRUE)) source(file)
starts <- as.integer(args[4])
set.seed(as.integer(args[5]))
empty <- matrix(0, ncol(data), ncol(data), dimnames = list(names(data), names(data)))
seconds <- system.time(
  found <- greedySearch(
    cov(data), nrow(data),
    mg.start = if (starts == 0) list(empty), n.restarts = max(starts - 1, 0)
  )
)
write.csv(found$final.bap, args[3], row.names = FALSE)
cat("\n", seconds[["elapsed"]], "\n")
