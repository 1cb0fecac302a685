"""What users get back: results, their tables, the report and saved files."""
