- id: downwind
  name: downwind review
  description: Name the ML models and dashboards that this commit's SQL changes reach.
  entry: downwind review --staged
  language: python
  pass_filenames: false
  # pre-commit matches no pattern against a deleted file, and a deleted model is the change that breaks most.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
