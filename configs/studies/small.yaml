# A study that takes seconds: what does ignoring rapid guessing do to the item parameters?
title: A small example
replications: 4

persons: 300
test:
  options: 4
  blocks:
    - {items: 4}
    - {items: 4, format: one/page, repeat: 2}

generate: mtm-rg
truth:
  b: {normal: {mean: 0, sd: 1}}
  beta: {normal: {mean: 3.6, sd: 0.3}}
  alpha: {uniform: [1.5, 2.5]}
  beta0: 1
  alpha0: 1.5
  var_theta: 1
  var_tau: 0.16
  rho: 0.2
  var_gamma: 0.6
  var_lambda: 0.08

conditions:
  few: {truth: {pi: 0.05}}
  many: {truth: {pi: 0.2}}

models: [mtm-rg, tm-rt]
sampler: {engine: native, min_ess: 100}
