# One job by one R package: peers.R package job model folder
# Reads X.csv and items.csv from the folder, writes answer.csv, and prints seconds and megabytes.
args <- commandArgs(trailingOnly = TRUE)
package <- args[1]; job <- args[2]; model <- args[3]
if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)
X <- as.matrix(read.csv(file.path(args[4], "X.csv")))
items <- read.csv(file.path(args[4], "items.csv"))

run <- if (package == "mixsqp") function() {
  p <- plogis(items$a * outer(-items$b, seq(-4, 4, length.out = 61), "+"))
  log_likelihood <- X %*% log(p) + (1 - X) %*% log1p(-p)
  top <- log_likelihood[cbind(seq_len(nrow(X)), max.col(log_likelihood, "first"))]
  data.frame(weight = mixsqp(exp(log_likelihood - top), control = list(verbose = FALSE))$x)
} else if (package == "TAM") function() {
  fit <- tam.mml.2pl(X, irtmodel = "2PL", control = list(progress = FALSE), verbose = FALSE)
  data.frame(a1 = fit$B[, 2, 1], d = fit$AXsi[, 2])
} else function() {
  type <- c("2pl" = "2PL", "3pl" = "3PL", graded = "graded", gpcm = "gpcm")[[model]]
  coef(mirt(X, 1, itemtype = type, verbose = FALSE), simplify = TRUE)$items
}

before <- sum(gc(reset = TRUE)[, 2])
seconds <- system.time(answer <- run())[["elapsed"]]
megabytes <- sum(gc()[, 6]) - before
if (seconds < 3) for (again in 1:3) seconds <- min(seconds, system.time(run())[["elapsed"]])
write.csv(answer, file.path(args[4], "answer.csv"), row.names = FALSE)
cat("\n", seconds, megabytes, "\n")
