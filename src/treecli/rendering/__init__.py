"""Views of models and reports: terminal, JSON, Markdown and HTML."""
