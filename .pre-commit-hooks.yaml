- id: outrider-lint
  name: outrider lint
  description: Check Rollouts, analysis templates and Experiments
  language: node
  entry: outrider lint --skip-unrelated
  files: \.(ya?ml|json)$
  # One process sees all the files, so that references between them are checked.
  require_serial: true
