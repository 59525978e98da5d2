# Guessing follows a covariate of the response (its position, in random item orders), the item and the person.
title: Recovery of the covariates of guessing
seed: 1
replications: 80

persons: 600
test:
  options: 4
  order: random
  blocks:
    - {items: 4}
    - {items: 4, format: one/page, repeat: 2}
    - {items: 4, format: all/page}
item_columns:
  length: {normal: {mean: 0, sd: 1}}
person_columns:
  fatigue: {normal: {mean: 0, sd: 1}}

draw_items: each
generate: &model
  name: mtm-rg
  guess_covariates: ~ position + length + fatigue
truth:
  delta: {position: 1, length: 0.3, fatigue: 0.4}
  b: {normal: {mean: 0, sd: 0.8}}
  beta: {normal: {mean: 3.6, sd: 0.3}}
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
  guess-covariates: *model
priors: {delta: {normal: {sd: 2}}}
sampler: {engine: native, min_ess: 200}
