"""The files and the target-runner protocol of irace 3 and 4."""
