"""What learns from features, with scikit-learn and XGBoost. Its results are plain data."""
