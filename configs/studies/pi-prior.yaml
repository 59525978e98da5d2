# The flat prior of pi against the pooled one, on the test of Simulation 1. See docs/pi-prior.md.
title: The prior of pi
seed: 7
replications: 9

persons: 1000
test:
  options: 4
  blocks:
    - {items: 10}
    - {items: 5, format: one/page, repeat: 2}
    - {items: 5, format: all/page, repeat: 2}

generate: mtm-rg
draw_items: each
truth:
  b: {normal: {mean: 0, variance: 1}}
  beta: {normal: {mean: 4, variance: 0.25}}
  alpha: {normal: {mean: 1, variance: 0.0625}}
  beta0: 2
  alpha0: 0.5
  var_theta: 1
  var_tau: 1.44
  rho: 0.2
  var_gamma: 0.8
  var_lambda: 0.8

factors:
  rate:
    none: {generate: {guessing: none}}
    two-percent: {truth: {pi: 0.02}}
    paper: {truth: {pi: {cycle: [0.1, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2, 0.2]}}}
  slopes:
    equal: {}
    unequal: {generate: {discrimination: true}, truth: {a: {lognormal: {mean: 0, sd: 0.4}}}}

models:
  flat: {name: mtm-rg, priors: {pi: {beta: [1, 1]}}}
  pooled: {name: mtm-rg}
sampler: {engine: native, chains: 2, min_ess: 100}
