"""Device descriptions: topology, native gates and calibration."""
