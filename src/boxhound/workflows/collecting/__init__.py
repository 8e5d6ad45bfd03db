"""Build a data set for a WordNet subtree, as ImageNet was built: search for each synset, and have people verify."""
