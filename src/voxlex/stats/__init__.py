"""Folds, scores, intervals and tests."""
