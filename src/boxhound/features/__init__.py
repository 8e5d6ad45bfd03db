"""Turn an image into candidate windows and their features, once."""
