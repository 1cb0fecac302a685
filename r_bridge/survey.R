# Prints R's version, home and libraries; then each named package's version, or why it has none.
say <- function(...) cat("\nsurvey\t", paste(gsub("\\s", " ", c(...)), collapse = "\t"), "\n", sep = "")
say(as.character(getRversion()), R.home(), .libPaths())
for (package in commandArgs(trailingOnly = TRUE)) {
  tryCatch(
    {
      suppressMessages(loadNamespace(package))
      say(package, utils::packageDescription(package)$Version, "")
    },
    error = function(e) say(package, "", conditionMessage(e))
  )
}
