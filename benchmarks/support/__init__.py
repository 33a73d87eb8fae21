"""What the gateway and growth benchmarks share."""
