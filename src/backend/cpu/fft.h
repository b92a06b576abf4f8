/* FFTs on the CPU: one pass along each axis, through FFTW, over tiles of lines that fit in cache.
 */
#ifndef TT_BACKEND_CPU_FFT_H
#define TT_BACKEND_CPU_FFT_H

#include "backend/cpu/cpu.h"

tutti_status tt_cpu_fft_prepare(tt_cpu *cpu, const tt_fft *fft, tt_cpu_fft **task);
void tt_cpu_fft_run(const tt_cpu_fft *task);
void tt_cpu_fft_free(tt_cpu_fft *task);

void tt_cpu_fft_forget_plans(tt_cpu *cpu);
const char *tt_cpu_fft_version(void);

#endif
