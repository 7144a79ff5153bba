// A `real` is the widest vector of doubles that this processor has, with a point in each lane.

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
constexpr int LANES = 8;
#elif defined(__AVX__)
constexpr int LANES = 4;
#else
constexpr int LANES = 2;
#endif

typedef double real __attribute__((vector_size(8 * LANES)));
typedef decltype(real{} < real{}) flag;

#define INLINE static inline __attribute__((always_inline))
#define BY_LANE(expression) \
  real r; \
  for (int i = 0; i < LANES; i++) r[i] = expression; \
  return r

INLINE real splat(double a) { return a - real{}; }
INLINE real gather(const double* x, int stride) { BY_LANE(x[i * stride]); }
INLINE void scatter(double* y, int stride, real a) {
  for (int i = 0; i < LANES; i++) y[i * stride] = a[i];
}

// The compiler contracts this.
INLINE real fma(real a, real b, real c) { return a * b + c; }
INLINE real fabs(real a) { BY_LANE(fabs(a[i])); }
INLINE real copysign(real a, real b) { BY_LANE(copysign(a[i], b[i])); }
INLINE real sqrt(real a) {
#if defined(__AVX512F__)
  return _mm512_sqrt_pd(a);
#elif defined(__AVX__)
  return _mm256_sqrt_pd(a);
#else
  BY_LANE(sqrt(a[i]));
#endif
}

#if defined(__x86_64__) && defined(__AVX2__)
#if defined(__AVX512F__)
#define IN_LIBMVEC(name) _ZGVeN8v_##name
#else
#define IN_LIBMVEC(name) _ZGVdN4v_##name
#endif
#define MATH(name) \
  extern "C" real IN_LIBMVEC(name)(real) __attribute__((const)); \
  INLINE real name(real a) { return IN_LIBMVEC(name)(a); }
#else
#define MATH(name) INLINE real name(real a) { BY_LANE(name(a[i])); }
#endif
MATH(exp) MATH(log) MATH(sin) MATH(cos) MATH(tanh)
