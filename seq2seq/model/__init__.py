"""The network: its layers, their parameters, the tape that records them, and their inputs."""
