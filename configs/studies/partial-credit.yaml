# Items with two and three steps, among binary ones.
title: Recovery of partial credit
seed: 2012
replications: 20

persons: 500
test:
  options: 4
  blocks:
    - {items: 4}
    - {items: 3, max_score: 2, options: open}
    - {items: 3, max_score: 3, options: open}
    - {items: 4, format: one/page}

draw_items: each
generate: &model
  name: robust-rg
truth:
  step: {normal: {mean: 0, sd: 0.7}}
  b: {normal: {mean: 0, sd: 0.8}}
  beta: {normal: {mean: 3.6, sd: 0.3}}
  alpha: {uniform: [1.5, 2.5]}
  mu_pi: -3
  sd_pi: 0.5
  mu_quick: -1.5
  sd_quick: 0.5
  var_xi: 1
  beta0: 0.9
  alpha0: 2
  sd_a: 0.25
  skew: 0.1
  tail_slow: 0.3
  var_theta: 1
  var_tau: 0.16
  var_zeta: 2.25
  rho: 0.2
  rho_theta_zeta: -0.4
  rho_tau_zeta: 0.2
  var_gamma: 0.5
  var_lambda: 0.06

models:
  partial-credit: *model
sampler: {chains: 2, min_ess: 100}
