"""Subsets of a study chosen by the samples' sizes."""

import numpy as np

# The widest gap within a matched set, in standard deviations of log size within the classes.
CALIPER = 0.2


def split_by_size(sizes: np.ndarray, labels: np.ndarray, large: int) -> np.ndarray:
    """Which samples Pittman et al. keep: those of class `large` above the median size, the others below it.

    Size then tells the classes apart perfectly, whatever the conditions do.
    """
    median = np.median(sizes)
    return np.where(labels == large, sizes > median, sizes < median)


def match_by_size(sizes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Which samples to keep so that all classes have equally many, of the same sizes.

    In order of size, a sample completes a set when every other class has an unmatched one within the caliper.
    """
    logs = np.log(sizes)
    class_means = np.bincount(labels, logs) / np.bincount(labels)
    caliper = CALIPER * np.std(logs - class_means[labels])
    waiting: list[list[int]] = [[] for _ in class_means]
    kept = np.zeros(len(sizes), bool)
    for index in np.argsort(logs, kind="stable"):
        waiting[labels[index]].append(index)
        if all(stack and logs[index] - logs[stack[-1]] <= caliper for stack in waiting):
            kept[[stack.pop() for stack in waiting]] = True
    return kept
