"""The model `embed`: a frozen sentence encoder and a linear head."""
