"""Metrics, calibration and audits."""
