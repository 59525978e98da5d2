# The null model, the LLTM and the Rasch model on VerbAgg with lme4, for lltm_speed.py.
# Usage: Rscript lltm_glmer.R FOLDER. Prints a line for each model: name, CPU seconds, deviance.
suppressMessages(library(lme4))
folder <- commandArgs(trailingOnly = TRUE)[1]
design <- read.csv(file.path(folder, "design.csv"))
data <- merge(read.csv(file.path(folder, "VerbAgg.csv"))[c("id", "item", "r2")], design, by = "item")
data$y <- as.integer(data$r2 == "Y")

fixed <- list(null = "1", lltm = c("0", names(design)[-1]), rasch = c("0", "item"))
for (name in names(fixed)) {
  formula <- reformulate(c(fixed[[name]], "(1 | id)"), "y")
  # glmer's defaults, with the Laplace approximation. Its accurate quadrature (nAGQ > 1) is slower still.
  time <- system.time(fit <- glmer(formula, data, binomial))
  cat(name, time[["user.self"]] + time[["sys.self"]], sprintf("%.2f", -2 * logLik(fit)), "\n")
}
