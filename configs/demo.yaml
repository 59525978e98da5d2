# The MTM-RG on a small simulated test: 300 persons, four independent items, a one/page testlet
# and an all/page testlet. example/truth.csv has the true values, and `make example` remakes the files.
data:
  responses: example/responses.csv
  times: example/times.csv
  persons: example/persons.csv
test:
  items: example/items.csv
model:
  name: mtm-rg
sampler:
  min_ess: 100
