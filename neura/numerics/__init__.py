"""Math functions as formulas of the array's basic ops, for an array that lacks their units."""
