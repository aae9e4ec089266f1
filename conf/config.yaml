# The root of every run's config. The sweep, packaged or the user's own, is merged in last.
defaults:
  - adamphase_schema
  - engine: ray
  - _self_
  - adamphase_sweep

seed: 0
report: auto
time_limit: null

hydra:
  searchpath: ["adamphase://"]  # the user's config folders, then engine/ and sweep/ here
