"""Results as people read them: terminal tables, figures and HTML."""
