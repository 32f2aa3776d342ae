"""Item estimates by marginal maximum likelihood or the Bayes mode."""
