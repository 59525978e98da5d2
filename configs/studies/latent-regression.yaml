# Two groups differ in ability and speed, and the abler group also guesses more, which hides its lead from a
# model without guessing.
title: Recovery of group and covariate effects on ability and speed
seed: 1
replications: 40

persons: 600
test:
  options: 4
  blocks:
    - {items: 4}
    - {items: 4, format: one/page, repeat: 2}
    - {items: 4, format: all/page}
groups: [first, second]
person_columns:
  age: {normal: {mean: 0, sd: 1}}

draw_items: each
generate: &model
  name: mtm-rg
  person_covariates: ~ group + age
  guess_covariates: ~ group
truth:
  effect_theta: [0.4, -0.2]
  effect_tau: [-0.2, 0.1]
  delta: 1.5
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
  latent-regression: *model
  tm-rt: {person_covariates: ~ group + age}
priors: {effect_theta: {normal: {variance: 10}}, effect_tau: {normal: {variance: 10}}, delta: {normal: {sd: 2}}}
sampler: {engine: native, min_ess: 200}
