# Usage: Rscript other_learners.R ges|lingam|lrps FOLDER [LRPSADMM]
# Answers each FOLDER/*.csv in a .answer file beside it, and its CPU seconds in a .seconds file.
args <- commandArgs(trailingOnly = TRUE)
if (args[1] == "lrps") source(file.path(args[3], "R", "fit_lrps.R")) else library(pcalg)
answer <- switch(args[1],
  ges = function(x) as(ges(new("GaussL0penObsScore", x))$essgraph, "matrix") * 1,
  lingam = function(x) t(lingam(x)$Bpruned),
  lrps = function(x) {
    # The last row holds the two penalties.
    last <- nrow(x)
    split <- function(...) {
      lrpsadmm(x[-last, ], x[last, 1], x[last, 2], print_progress = FALSE, backend = "R", ...)
    }
    fit <- split(init = split(), mu = 0.1, maxiter = 20000, abs_tol = 1e-10, rel_tol = 1e-10)
    stopifnot(fit$termcode == 0)
    rbind(fit$S, fit$L)
  }
)
set.seed(1)
files <- list.files(args[2], "csv$", full.names = TRUE)
invisible(answer(as.matrix(read.csv(files[1]))))
for (file in files) {
  x <- as.matrix(read.csv(file))
  seconds <- system.time(found <- answer(x), gcFirst = FALSE)
  write.csv(found, paste0(file, ".answer"), row.names = FALSE)
  cat(seconds[["user.self"]] + seconds[["sys.self"]], file = paste0(file, ".seconds"))
}
