"""Facts to a kernel plan: threads, private data, reductions and copies."""
