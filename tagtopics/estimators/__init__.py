"""What users call. JAX and scikit-learn are imported only by the methods that need them."""
