"""What it means: measures, statistics, questions, themes and the report."""
