"""The linear detector and how it learns. Boxes here are shares of the image, from 0 to 1."""
