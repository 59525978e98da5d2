# The matrix reasoning item bank (Zorowitz, Chierchia, Blakemore & Daw, 2023): does guessing rise over the test?
data:
  responses: ../../../shared/data/mars_ib/data.csv
  person: subject
  long: {item: item_id, response: accuracy, time: rt}
  time_unit: s
test:
  options: 4
model:
  name: mm-rg
  guessing: both
  guess_covariates: "~ trial"
  priors: {mu_pi: {normal: {mean: -3, sd: 2}}}  # the figures in the docs are under this prior
sampler: {engine: native}
