"""Models that are scikit-learn estimators: a user's, `boosting` and `linear-table`."""
