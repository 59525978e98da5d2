# The Amsterdam Chess Test (van der Maas & Wagenmakers, 2005; R package LNIRT): open answers, no ID column.
data:
  responses: ../../../shared/data/chess/AmsterdamChess.csv
  time_unit: s
  missing: {responses: [9], times: [10000]}
test:
  patterns: {response: "Y{item}", time: "RT{item}"}
  options: open
model:
  name: mm-rg
