"""Runs the benchmark clients side by side, and reports. Started by scripts/bench."""
