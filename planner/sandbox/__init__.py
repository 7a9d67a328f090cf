"""A real local control plane with simulated nodes, for the demo and the tests."""
