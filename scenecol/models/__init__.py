"""Shot encoders, boundary heads, and the folder that holds a model."""
