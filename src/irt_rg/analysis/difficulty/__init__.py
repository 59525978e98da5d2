"""Item difficulty modelling: the null model, the LLTM and the Rasch model by marginal maximum likelihood."""
