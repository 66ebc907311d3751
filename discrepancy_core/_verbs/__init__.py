"""The five verbs, with their dispatch, cross-fitting, resampling and registry."""
