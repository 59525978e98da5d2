# OECD PISA 2015, Turkey, reading: one nearly complete block of four one/page units.
data:
  responses: ../../../shared/data/pisa2015/reading_block6.csv
  person: CNTSTUID
  time_unit: ms
test:
  items: ../../../shared/data/pisa2015/reading_items.csv
  columns:
    testlet: unit
    options: n_options
    correct: full_credit_codes
    response: score_col
    time: time_col
  blank_options: open
  include: [R083, R442, R245, R101]   # the item table lists all 87 items
model:
  name: mtm-rg
