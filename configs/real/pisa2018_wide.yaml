# OECD PISA 2018 (R package pisaRT; Becker, Ulitzsch & Koenig): scores and times in one wide file.
data:
  responses: ../../../shared/data/pisa2018/pisaW.csv
  time_unit: s
test:
  patterns: {response: "y_{item}", time: "RT_{item}"}
  options: open   # the source does not give the formats, so a guess is taken to be always wrong
  testlets:       # these appear to be units
    - {name: unit1, format: one/page, items: [3, 4, 5, 6]}
    - {name: unit2, format: one/page, items: [7, 8]}
model:
  name: tm-rt
