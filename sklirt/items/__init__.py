"""Item models, the bank that holds their parameters, and parameter tables."""
