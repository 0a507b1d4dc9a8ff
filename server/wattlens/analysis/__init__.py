"""IR to facts: dependences, work, footprint and code metrics. No devices, no I/O."""
