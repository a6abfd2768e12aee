"""Figures, the page and terminal output."""
