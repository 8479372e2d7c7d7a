"""Samplers held against their models; metrics."""
