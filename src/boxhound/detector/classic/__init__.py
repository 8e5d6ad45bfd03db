"""The paper's own detector: sparse codes of SIFT, pooled over parts and context, and a linear SVM."""
