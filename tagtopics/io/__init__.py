"""Users' files to a `Corpus`. Everything goes through `sources.read`."""
