# Simulation 1 of Jin, Hsu, Chiu and Chen, "Modeling Rapid Guessing Behaviors in Computer-Based Testlet Items".
title: Simulation 1 of Jin et al.
seed: 1
replications: 100

persons: 2000
test:
  options: 4  # not stated in the paper
  blocks:
    - {items: 10}
    - {items: 5, format: one/page, repeat: 2}
    - {items: 5, format: all/page, repeat: 2}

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

conditions:
  no-rg:
    generate: tm-rt
  rg:
    generate: mtm-rg
    truth:
      pi: {cycle: [0.1, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2, 0.2]}
      beta0: 2
      alpha0: 0.5

models: [mtm-rg, tm-rt, mm-rg, no-rt]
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
# With an ESS of 200 or more, sampling error adds at most 0.5% to a squared error. The PSRF limit stays 1.05.
sampler: {engine: native, min_ess: 200}
