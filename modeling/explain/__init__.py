"""Word-level SHAP explanations."""
