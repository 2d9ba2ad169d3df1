"""What a reader sees of the findings: the terminal report, the HTML page and the exports."""

from knobwise.analysis.report.report import Report

__all__ = ["Report"]
