"""A report as a page, figures, a table and a method paragraph."""
