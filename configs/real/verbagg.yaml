# Verbal aggression (De Boeck & Wilson, 2004; R package lme4): a row for each response, scored Y or N.
data:
  responses: ../../../shared/data/verbagg/VerbAgg.csv
  long: {item: item, response: r2}
  correct: [Y]
  incorrect: [N]
model:
  name: lltm
  features: ../../../shared/data/verbagg/design.csv
