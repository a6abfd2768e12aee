"""Published engineering equations in NumPy, independent of the machine learning code."""
