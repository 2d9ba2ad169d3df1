"""`StudyCV`: a study with the interface of scikit-learn's `GridSearchCV`."""
