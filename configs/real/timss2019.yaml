# IEA eTIMSS 2019, Turkey, grade 8: raw answers, and one time for each screen.
# The items of one screen share a time, which makes them an all/page testlet.
data:
  responses: ../../../shared/data/timss2019/responses.csv
  person: IDSTUD
  time_unit: s
test:
  items: ../../../shared/data/timss2019/items.csv
  columns:
    options: n_options
    correct: full_credit_codes
    time: time_col
  blank_options: open
  exclude: [SE52095Z]   # computed from its parts B to D
model:
  name: mtm-rg
