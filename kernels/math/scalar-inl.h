// The operations that the *-inl.h files here are written in, for F = float. kernels/simd/ops-inl.h
// has the same ones for vectors. Those files have no include guard and no namespace: each back end
// includes them in a namespace of its own, after defining F and SB_MATH.

using F = float;

SB_MATH F Splat(float x) { return x; }
SB_MATH F Select(bool condition, F yes, F no) { return condition ? yes : no; }
SB_MATH F Magnitude(F x) { return fabsf(x); }
SB_MATH F SquareRoot(F x) { return sqrtf(x); }
SB_MATH F Exponential(F x) { return expf(x); }
SB_MATH F Logarithm(F x) { return logf(x); }
SB_MATH F HyperbolicTangent(F x) { return tanhf(x); }
