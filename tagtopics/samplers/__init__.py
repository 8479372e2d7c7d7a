"""Collapsed Gibbs samplers in JAX. Nothing here imports `tagtopics.models`, which they are tested against.

`conditional` holds the terms that every model shares, and `ctmb` and `rtm` what each family adds.
`plain`, `batched` and `wide` are the drivers. `stream` lays tokens out and sweeps them; `chain` repeats sweeps,
and `inference` averages them for unseen images. `sharded` spreads a sweep over devices and `processes`.
"""
