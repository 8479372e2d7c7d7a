"""Photos to descriptors to visual words, and tags to links."""
