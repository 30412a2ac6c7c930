"""The edge: answers on the device, and fetches the clusters that it lacks."""
