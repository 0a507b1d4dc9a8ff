"""A kernel plan to code. `porting.py` is the way in."""
