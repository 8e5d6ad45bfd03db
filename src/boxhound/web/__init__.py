"""The web app: a JSON API, and a page of plain ES modules."""
