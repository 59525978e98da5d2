# One feature makes items both harder and slower, and leaves a residual in each.
title: Recovery of features of time intensity and difficulty
seed: 1
replications: 40

persons: 600
test:
  options: 4
  blocks:
    - {items: 4}
    - {items: 4, format: one/page, repeat: 2}
    - {items: 4, format: all/page}
item_columns:
  length: {normal: {mean: 0, sd: 1}}

draw_items: each
generate: &model
  name: mtm-rg
  time_features: ~ length
  time_residual: true
  features: ~ length
  residual: true
truth:
  eta_beta: {intercept: 3.6, length: 0.25}
  sd_beta: 0.2
  eta: {intercept: 0, length: 0.6}
  sd_b: 0.5
  alpha: {uniform: [1.5, 2.5]}
  mu_pi: -2
  sd_pi: 0.5
  beta0: 1
  alpha0: 1.5
  var_theta: 1
  var_tau: 0.16
  rho: 0.2
  var_gamma: 0.6
  var_lambda: 0.08

models:
  time-features: *model
priors: {eta: {normal: {variance: 10}}, eta_beta: {normal: {variance: 10}}}
sampler: {engine: native, min_ess: 200}
