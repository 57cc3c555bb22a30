"""Several Gaussian copulas on one graph, for clusters and joint extremes."""
