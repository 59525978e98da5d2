# The matrix reasoning item bank (Zorowitz, Chierchia, Blakemore & Daw, 2023), with the persons whom the authors
# excluded: their features of difficulty, inside a model that sets guesses apart.
data:
  responses: ../../../shared/data/mars_ib/data.csv
  person: subject
  long: {item: item_id, response: accuracy, time: rt}
  time_unit: s
test:
  options: 4
  items: ../../../shared/data/mars_ib/lltm_design.csv
model:
  features: "~ n_features + n_rules + distractor + rt + (1|item)"  # the responses' `item` is the template
