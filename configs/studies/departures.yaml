# The MTM-RG with rapid guesses, broken in one way at a time. See docs/departures.md.
title: Models and effort-moderated scoring on data that break them
seed: 2001
replications: 6

persons: 400
test:
  options: 4
  blocks:
    - {items: 8}
    - {items: 4, format: one/page, repeat: 2}

generate: mtm-rg
draw_items: each
truth:
  b: {normal: {mean: 0, sd: 0.8}}
  beta: {normal: {mean: 3.4, sd: 0.3}}
  alpha: {uniform: [1.5, 2.5]}
  pi: {uniform: [0.02, 0.1]}
  beta0: 0.9
  alpha0: 2
  var_theta: 1
  var_tau: 0.12
  rho: 0.2
  var_gamma: 0.4
  var_lambda: 0.04

conditions:
  none: {}
  skewed-times: {departures: {skewed_times: 1}}
  breaks: {departures: {breaks: 0.01}}
  return-visits: {departures: {return_visits: 0.05}}
  time-limit: {departures: {time_limit: 40}}
  rounding: {departures: {rounding: 1}}
  lucky-guesses: {departures: {guess_accuracy: 0.4}}
  giving-up: {departures: {giving_up: 0.2}}
  whole-test: {departures: {whole_test_guessers: 0.1}}
  rapid-skips: {departures: {rapid_skips: 0.05}}
  slow-guesses: {truth: {beta0: 2, alpha0: 0.5}}  # as in Jin et al.

models: [robust-rg, mtm-rg, tm-rt, effort-moderated]
sampler: {chains: 2, min_ess: 100, max_iterations: 2000}
