"""General statistics: intervals, ANOVA, post hoc tests, correlation and PCA."""
