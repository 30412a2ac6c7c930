"""From what people type to what the encoders read."""
