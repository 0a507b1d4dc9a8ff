"""Text to IR: macros, headers, compile flags and tree-sitter, which no other package knows."""
