# Persons and items both differ in guessing, and those who guess more are less able.
title: Recovery of guessing by person and item
seed: 1
replications: 40

persons: 600
test:
  options: 4
  blocks:
    - {items: 4}
    - {items: 4, format: one/page, repeat: 2}
    - {items: 4, format: all/page}

draw_items: each
generate: &model
  name: mtm-rg
  guessing: both
truth:
  var_zeta: 1
  rho_theta_zeta: -0.4
  rho_tau_zeta: 0.2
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
  guessing-both: *model
sampler: {engine: native, min_ess: 200}
