"""The questions that voxlex answers. Each is an `Experiment`, and computes its results in memory."""
