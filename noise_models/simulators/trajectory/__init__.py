"""The trajectory engine: batches of quantum trajectories on qsim."""
