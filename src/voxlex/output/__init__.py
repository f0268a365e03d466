"""Results to files. Only this package knows the output folder, and it computes nothing."""
