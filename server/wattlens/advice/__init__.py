"""The parts of `wattlens.advisor`: caches, call sites, and facts to findings."""
