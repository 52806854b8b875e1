"""What export writes and a service loads: the manifest, the files and the calibration."""
