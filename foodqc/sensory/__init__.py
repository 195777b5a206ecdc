"""The design and analysis of sensory panels, and agreement between raters."""
