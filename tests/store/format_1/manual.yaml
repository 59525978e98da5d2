# The names that the manual of 0.1.0 shows.
python:
  irt_rg:ConvergenceWarning: []
  irt_rg:InputError: []
  irt_rg:IrtRgError: []
  irt_rg:RunError: []
  irt_rg:check: [config, threshold, out, overwrite]
  irt_rg:compare: [fits, out, overwrite, quiet]
  irt_rg:fit: [config, model, out, overwrite, quiet]
  irt_rg:lltm: [config, new_items, residual, out, overwrite, quiet]
  irt_rg:load: [folder]
  irt_rg:render: [config, model, out, overwrite]
  irt_rg:report: [fit, out, time_limit, share, figures, quiet]
  irt_rg:score: [fit, responses, times, out, overwrite, quiet]
  irt_rg:simulate: [study, out, replications, condition, model, engine, workers, scheduler, data_only, summary_only,
    figures, overwrite, quiet]
  irt_rg.data.spreadsheet:read_csv: []
  irt_rg.data.spreadsheet:write_csv: []
results:
  irt_rg.api.fit:Fit: [config, converged, datatree, extend, folder, guesses, items, persons, posterior, run, save,
    summary]
  irt_rg.api.check:Check: [data, items, methods, persons, save, thresholds, warnings]
  irt_rg.api.compare:Comparison: [datatree, save]
  irt_rg.api.lltm:Lltm: [converged, correlation, delta, delta_root, effects, figure, fit, folder, items, models,
    new_items, persons, residual, save, tests, variances]
  irt_rg.api.score:Scores: [datatree, guesses, plausible_values, save]
  irt_rg.api.report:Report: [findings, path, tables]
  irt_rg.api.study_result:StudyResult: [classification, converged, convergence, datatree, estimates, families, fits,
    folder, persons, recovery]
commands:
  check: [--responses, --times, --items, --features, --options, --model, --guessing, --threshold, --encoding, --write-config,
    --out, --overwrite]
  fit: [--responses, --times, --items, --features, --options, --model, --guessing, --engine, --chains, --iterations,
    --burn-in, --seed, --max-psrf, --min-ess, --max-iterations, --workers, --extend, --out, --overwrite, --quiet,
    -q]
  report: [--time-limit, --share, --figures, --out, --quiet, -q]
  compare: [--draws, --seed, --workers, --out, --overwrite, --quiet, -q]
  score: [--responses, --times, --persons, --time-unit, --form, --plausible-values, --draws, --seed, --workers,
    --out, --overwrite, --quiet, -q]
  lltm: [--responses, --times, --items, --features, --options, --residual, --new-items, --engine, --chains, --iterations,
    --burn-in, --seed, --workers, --out, --overwrite, --quiet, -q]
  simulate: [--replications, --condition, --model, --engine, --workers, --scheduler, --data-only, --summary-only,
    --figures, --no-figures, --out, --overwrite, --quiet, -q]
  render: [--responses, --times, --items, --features, --options, --model, --guessing, --chains, --iterations, --burn-in,
    --seed, --out, --overwrite]
