"""Numbers as words and pictures: summaries, figures, the HTML report and progress."""
