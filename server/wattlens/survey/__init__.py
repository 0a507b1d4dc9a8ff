"""A whole workspace's candidates, and what other sizes and devices make of one. It only reads."""
