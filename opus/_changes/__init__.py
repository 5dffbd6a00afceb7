"""Why a rate, mean, sum or ratio changed between two periods."""
