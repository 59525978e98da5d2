# Simulation 2 of Jin et al.: the test of Simulation 1, taken by five groups that guess at different rates.
title: Simulation 2 of Jin et al.
seed: 1  # with the seed of Simulation 1, the items are those of Simulation 1
replications: 10  # not stated in the paper

persons: 2500
groups: [0%, 20%, 40%, 60%, 80%]
test:
  options: 4
  blocks:
    - {items: 10}
    - {items: 5, format: one/page, repeat: 2}
    - {items: 5, format: all/page, repeat: 2}

draw_items: once
generate: {name: mtm-rg, guessing: person}
truth:
  b: {normal: {mean: 0, variance: 1}}
  beta: {normal: {mean: 4, variance: 0.25}}
  alpha: {normal: {mean: 1, variance: 0.0625}}
  var_theta: 1
  var_tau: 1.44
  rho: 0.2
  var_gamma: 0.8
  var_lambda: 0.8
  pi: {0%: 0, 20%: 0.2, 40%: 0.4, 60%: 0.6, 80%: 0.8}
  beta0: 2
  alpha0: 0.5

models:
  mtm-rg: {guessing: person}
  tm-rt:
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
