# OECD PISA 2015, Turkey, reading: all 87 items, with partial credit and omissions, under the default model.
# docs/tutorial.md takes it to a table of groups and a report.
data:
  responses: ../../../shared/data/pisa2015/reading.csv
  person: CNTSTUID
  booklet: BOOKID
  time_unit: ms
  partial_credit: true
test:
  name: PISA 2015 reading, Turkey
  items: ../../../shared/data/pisa2015/reading_items.csv
  columns:
    testlet: unit
    options: n_options
    correct: full_credit_codes
    response: score_col
    time: time_col
  blank_options: open
model:
  name: robust-rg
  omissions: wrong  # as PISA scores an item that was seen and left blank; rapid skips are still set aside
