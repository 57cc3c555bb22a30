# Runs bnlearn on normal scores. Arguments: a folder with scores.csv and blacklist.csv, the score, and the number
# of resamples (0 climbs once). Writes result.csv there, and prints the seconds that the search took.
suppressMessages(library(bnlearn))
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
scores <- read.csv(path("scores.csv"), colClasses = "numeric")
# The conditional Gaussian score takes yes/no and ordinal columns as factors.
if (arguments[2] == "bic-cg") scores[] <- lapply(scores, function(x) if (length(unique(x)) <= 5) factor(x) else x)
blacklist <- read.csv(path("blacklist.csv"), colClasses = "character")
options <- list(score = arguments[2], blacklist = if (nrow(blacklist)) blacklist)
resamples <- as.integer(arguments[3])

invisible(hc(gaussian.test[1:50, 1:3]))
seconds <- system.time(
  result <- if (resamples) boot.strength(scores, R = resamples, algorithm = "hc", algorithm.args = options)
            else arcs(do.call(hc, c(list(scores), options)))
)[["elapsed"]]
write.csv(result, path("result.csv"), row.names = FALSE)
cat(seconds)
