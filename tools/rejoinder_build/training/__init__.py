"""The default encoders in torch: their networks, their training and their export."""
