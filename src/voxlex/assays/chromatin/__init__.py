"""Heterochromatin ratios of each nucleus, and how they differ between conditions."""
