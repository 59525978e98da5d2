# Simulated: one data set of Simulation 1 of Jin et al., with guessing, under the priors of its reference posterior.
data:
  responses: ../../../shared/data/sim1/responses.csv
  times: ../../../shared/data/sim1/times.csv
test:
  items: ../../../shared/data/sim1/items.csv
model:
  name: mtm-rg
  priors:
    pi: {beta: [1, 1]}
