"""The saved predictor: its way in for new rows, its older formats and its evaluation."""
