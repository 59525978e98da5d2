# The guessing condition of Simulation 1, on few enough persons for JAGS. Run it once with each engine:
# both then fit the same data sets.
title: Simulation 1 on 150 persons
seed: 1
replications: 2

persons: 150
test:
  options: 4  # not stated in the paper
  blocks:
    - {items: 10}
    - {items: 5, format: one/page, repeat: 2}
    - {items: 5, format: all/page, repeat: 2}

generate: mtm-rg
draw_items: once
truth:
  b: {normal: {mean: 0, variance: 1}}
  beta: {normal: {mean: 4, variance: 0.25}}
  alpha: {normal: {mean: 1, variance: 0.0625}}
  var_theta: 1
  var_tau: 1.44
  rho: 0.2
  var_gamma: 0.8
  var_lambda: 0.8
  pi: {cycle: [0.1, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2, 0.2]}
  beta0: 2
  alpha0: 0.5

models: [mtm-rg]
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
sampler: {engine: native, min_ess: 100, max_iterations: 6000}
