"""From trained encoders to the indexes of a release, and their calibration."""
