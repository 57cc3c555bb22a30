"""One Gaussian copula on the graph, and the exact inference that a mixture of them shares."""
