/* What a cuFFT callback may expect of cuFFT's headers, which are not there at run time. */
#ifndef TT_KERNELS_CUFFT_H
#define TT_KERNELS_CUFFT_H

typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex, cuComplex, cuFloatComplex;
typedef double2 cufftDoubleComplex, cuDoubleComplex;

#define make_cuComplex make_float2
#define make_cuFloatComplex make_float2
#define make_cuDoubleComplex make_double2

#endif
