# The matrix reasoning item bank, prepared as for the LLTM of Zorowitz, Chierchia, Blakemore & Daw (2023).
data:
  responses: ../../../shared/data/mars_ib/lltm_data.csv
  person: subject
  long: {item: item_id, response: accuracy, time: rt}
  time_unit: s
test:
  options: 4
model:
  name: lltm
  features: ../../../shared/data/mars_ib/lltm_design.csv
