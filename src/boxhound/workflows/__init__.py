"""The jobs that join the store, the encoders and the algorithms."""
