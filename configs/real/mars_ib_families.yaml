# The matrix reasoning item bank (Zorowitz, Chierchia, Blakemore & Daw, 2023): 384 clones of 64 templates.
data:
  responses: ../../../shared/data/mars_ib/data.csv
  person: subject
  long: {item: item_id, response: accuracy, time: rt}
  time_unit: s
test:
  options: 4
  items: ../../../shared/data/mars_ib/lltm_design.csv
model:
  name: lltm
  features: "~ n_features + n_rules + distractor + rt + (1|item)"  # the responses' `item` is the template
