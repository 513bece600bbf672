"""From case.yaml to validated components."""
