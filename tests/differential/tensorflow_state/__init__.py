"""Models that assign variables. A scenario saves one, and records what TensorFlow gives."""
