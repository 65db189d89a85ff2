"""The published shot detectors. Each proposes spans of samples, and one review judges them.

distances                 pixel, histogram, edge, motion and entropy, which use `thresholds`
svd, tags                 two methods that look only inside `candidate_segments`
kernel, kernel_features   a vote among the most similar known gaps, and what it compares
samples, histograms       what the methods read
review                    the methods' base class, which turns their spans into transitions
"""
