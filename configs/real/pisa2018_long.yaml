# OECD PISA 2018 (R package pisaRT; Becker, Ulitzsch & Koenig): the same data with a row for each response.
data:
  responses: ../../../shared/data/pisa2018/pisaL.csv
  long: {item: item, response: y, time: RT}
  time_unit: s
test:
  options: open   # the source does not give the formats, so a guess is taken to be always wrong
  testlets:       # these appear to be units
    - {name: unit1, format: one/page, items: [3, 4, 5, 6]}
    - {name: unit2, format: one/page, items: [7, 8]}
model:
  name: tm-rt
