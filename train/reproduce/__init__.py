"""Table 3 of the Dynamic-OneCommon paper: its model and four ablations, over seeds."""
