"""The model files of XGBoost, LightGBM and CatBoost, read into our boosters and written back."""
