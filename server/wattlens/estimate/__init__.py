"""A plan and a device to time, energy, class and effort."""
