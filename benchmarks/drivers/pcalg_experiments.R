# Write pcalg's gmI7, which is observational, and gmInt, which has two interventions, to a folder.
library(graph)
data(gmI, gmInt, package = "pcalg")
sets <- list(gmI = gmI7, gmInt = gmInt)
for (name in names(sets)) {
  set <- sets[[name]]
  dir.create(folder <- file.path(commandArgs(TRUE)[1], name))
  save <- function(table, file) write.csv(table, file.path(folder, file), row.names = FALSE)
  nodes <- paste0("X", seq_len(ncol(set$x)))
  rows <- setNames(as.data.frame(set$x), nodes)
  rows$condition <- set$target.index
  edges <- which(as(set$g, "matrix") != 0, arr.ind = TRUE)
  condition <- rep(seq_along(set$targets), lengths(set$targets))
  save(rows, "data.csv")
  save(data.frame(from = nodes[edges[, 1]], to = nodes[edges[, 2]]), "edges.csv")
  save(data.frame(condition, target = nodes[unlist(set$targets)]), "targets.csv")
}
