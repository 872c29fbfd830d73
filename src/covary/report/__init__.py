"""Summaries and plots: functions of results."""
