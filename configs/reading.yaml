# A SIMULATED test shaped like the empirical example of Jin et al., whose data are not public.
# "Printed" marks what the paper gives. Everything else is taken from its Simulation 1.
title: A simulated test shaped like the reading example of Jin et al.
seed: 1
replications: 20

persons: 907  # printed
test:
  options: 4
  # Printed: 3 independent items, 11 one/page testlets of 2-6 items, and all/page testlets at 1-6, 7-12, 45-50.
  blocks:
    - {items: 6, format: all/page, repeat: 2}
    - {items: 3}
    - {items: 2, format: one/page, repeat: 5}
    - {items: 3, format: one/page, repeat: 5}
    - {items: 4, format: one/page}
    - {items: 6, format: all/page}

# The paper prints summaries of the items and no single one, so each replication draws a test.
draw_items: each
item_columns:
  hardness: {normal: {mean: 0, variance: 1}}
generate:
  name: mtm-rg
  features: ~ hardness
  guess_covariates: ~ hardness
  priors: {untimed_pi_sd: 0.64}  # all/page items vary as the others do
truth:
  eta: [0, 1]  # b is the hardness
  # Printed: pi has a mean of .196, runs from .006 to .616, and correlates .73 with b.
  # A logit-normal with these values has that mean and correlation, and runs from about .02 to .63.
  mu_pi: -1.68
  delta: 0.77
  sd_pi: 0.64
  rho: 0.24     # printed
  beta0: 2.05   # printed
  alpha0: 0.48  # printed
  beta: {normal: {mean: 4, variance: 0.25}}
  alpha: {normal: {mean: 1, variance: 0.0625}}
  var_theta: 1
  var_tau: 1.44
  var_gamma: 0.8
  var_lambda: 0.8

models: [mtm-rg, tm-rt]
priors:  # the paper's, but for that of pi, which it does not state
  pi: {beta: [1, 1]}
  b: &vague {normal: {mean: 0, variance: 10}}
  beta: *vague
  alpha: *vague
  beta0: *vague
  alpha0: *vague
  covariance: {inverse_wishart: {scale: 1, df: 2}}
  var_gamma: &variance {inverse_gamma: {shape: 0.1, scale: 0.1}}
  var_lambda: *variance
sampler: {engine: native, min_ess: 200}
