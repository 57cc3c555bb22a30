"""Structure search: constraints, the compiled climb, averaging and the estimator."""
