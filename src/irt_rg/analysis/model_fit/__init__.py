"""Does the model fit? Predictive checks, and the residuals of items and persons."""
