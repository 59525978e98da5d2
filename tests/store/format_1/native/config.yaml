data:
  responses: data/responses.csv
  times: data/times.csv
  persons: data/persons.csv
  original: data/original.json
  person: person
  time_unit: s
  order: file
  cleaned: true
  categories:
    format: []
    group: []
test: {items: data/items.csv}
model:
  name: mtm-rg
  times: true
  testlets: true
  guessing: both
  discrimination: true
  features: ~ steps + tiny
  residual: true
  time_features: ~ steps
  time_residual: false
  discrimination_residual: false
  intercept: true
  guess_covariates: ~ age
  person_covariates: ~ group
  priors:
    b:
      normal: {mean: 0.0, variance: 10.0}
    beta:
      normal: {mean: 0.0, variance: 10.0}
    a:
      normal: {mean: 0.0, sd: 0.5}
    alpha:
      normal: {mean: 0.0, variance: 10.0}
    beta0:
      normal: {mean: 0.0, variance: 10.0}
    alpha0:
      normal: {mean: 0.0, variance: 10.0}
    pi: pooled
    mu_pi:
      normal: {mean: -4.0, sd: 2.0}
    sd_pi:
      normal: {mean: 0.0, sd: 0.5}
    untimed_pi_sd: 0.3
    delta:
      normal: {mean: 0.0, sd: 2.0}
    eta:
      normal: {mean: 0.0, variance: 10.0}
    eta_beta:
      normal: {mean: 0.0, variance: 10.0}
    eta_a:
      normal: {mean: 0.0, sd: 1.0}
    sd_b:
      normal: {mean: 0.0, sd: 1.0}
    sd_beta:
      normal: {mean: 0.0, sd: 1.0}
    sd_a:
      normal: {mean: 0.0, sd: 0.5}
    effect_theta:
      normal: {mean: 0.0, variance: 10.0}
    effect_tau:
      normal: {mean: 0.0, variance: 10.0}
    covariance:
      inverse_wishart: {scale: 1.0, df: 2.0}
    var_gamma:
      inverse_gamma: {shape: 0.1, scale: 0.1}
    var_lambda:
      inverse_gamma: {shape: 0.1, scale: 0.1}
sampler: {engine: native, chains: 2, seed: 1, iterations: 200, max_psrf: 1.2, min_ess: 20, max_iterations: 20000}
