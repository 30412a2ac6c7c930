"""What the papers' methods need at serving time. Only loading.py knows of these."""
