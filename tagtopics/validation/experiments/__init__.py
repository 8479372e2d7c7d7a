"""Both papers' experiments, with their baselines. `tagtopics experiment` runs them; see docs/accuracy.md."""
