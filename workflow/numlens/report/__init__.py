"""The HTML report and the LaTeX tables."""
