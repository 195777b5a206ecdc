"""Interactive segmentation with SAM 2.1. A worker embeds a window once, and each click then runs only the decoder."""
