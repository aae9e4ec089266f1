# The loss that Adam's bias costs on rare tokens, over tokens per step and beta2.
# For your own vocabulary, add grid.counts=FILE.
report: tokens
task: tokens
grid:
  counts: 50257  # Zipf's law, at the size of GPT-2's vocabulary
  batch: {log: [64, 4194304], num: 33}
  beta2: {near_one: [1e-1, 1e-5], num: 33}
