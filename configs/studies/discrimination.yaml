# Discriminations that differ, partly with a feature of the items.
title: Recovery of discriminations and their features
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
  discrimination_features: ~ length
  discrimination_residual: true
truth:
  eta_a: {intercept: 0, length: 0.2}
  sd_a: 0.25
  b: {normal: {mean: 0, sd: 0.8}}
  beta: {normal: {mean: 3.6, sd: 0.3}}
  alpha: {uniform: [1.5, 2.5]}
  mu_pi: -2
  sd_pi: 0.5
  beta0: 1
  alpha0: 1.5
  var_tau: 0.16
  rho: 0.2
  var_gamma: 0.6
  var_lambda: 0.08

models:
  discrimination: *model
priors: {eta_a: {normal: {sd: 1}}}
sampler: {engine: native, min_ess: 200}
