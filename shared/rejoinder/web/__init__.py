"""What the edge and the server share as HTTP services."""
