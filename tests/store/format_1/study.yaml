# It names no generating model, engine or prior, so it rests on the defaults of the version that began it.
replications: 2
persons: 30
test:
  options: 4
  blocks:
    - {items: 3}
    - {items: 2, format: one/page}
groups: [a, b]
item_columns: {length: {normal: {sd: 1}}}
generate: {features: ~ length}
truth:
  eta: [0, 0.5]
  beta: {normal: {mean: 3.6, sd: 0.3}}
  alpha: {uniform: [1.5, 2.5]}
  pi: {cycle: [0.1, 0.2]}
  beta0: 1
  alpha0: 1.5
  var_theta: 1
  var_tau: 0.16
  rho: 0.2
  var_gamma: 0.6
  var_lambda: 0.08
models:
  mtm-rg: {features: ~ length}
  ml: {name: lltm, features: ~ length, method: ml}
sampler: {chains: 2, burn_in: 30, iterations: 20, max_psrf: 99}
