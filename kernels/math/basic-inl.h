// See scalar-inl.h for how this folder is used.

// Unlike the hardware's minimum and maximum, these keep a NaN in `x`.
SB_MATH F AtMost(F x, float limit) { return Select(x > Splat(limit), Splat(limit), x); }
SB_MATH F AtLeast(F x, float limit) { return Select(x < Splat(limit), Splat(limit), x); }
SB_MATH F Within(F x, float limit) { return AtMost(AtLeast(x, -limit), limit); }

SB_MATH F Normalize(F x, F mean, F scale, float limit) { return Within((x - mean) * scale, limit); }
