/* What local and distributed FFTs check alike. */
#ifndef TT_OPS_FFT_H
#define TT_OPS_FFT_H

#include "core/lines.h"

tutti_status tt_check_fft_request(tutti_fft_direction direction, unsigned flags);

#endif
