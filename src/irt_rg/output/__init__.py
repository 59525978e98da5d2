"""What users see and keep: folders, tables, progress and closing summaries."""
