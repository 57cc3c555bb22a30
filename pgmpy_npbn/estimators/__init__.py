"""scikit-learn estimators that hold a network or its margins."""
