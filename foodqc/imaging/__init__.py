"""Image decoding and preprocessing. Arrays are indexed by row, then column."""
