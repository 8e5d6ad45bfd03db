"""Choose the images to ask about."""
