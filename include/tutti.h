/* Tutti: record a step of random fills, zips, FFTs and collectives once, and replay it on the GPU
 * or the CPU of every MPI rank. This header brings in the whole API. */
#ifndef TUTTI_H
#define TUTTI_H

#include "tutti/arg.h"
#include "tutti/collective.h"
#include "tutti/comm.h"
#include "tutti/dfft.h"
#include "tutti/diagnose.h"
#include "tutti/fft.h"
#include "tutti/memory.h"
#include "tutti/placement.h"
#include "tutti/recorder.h"
#include "tutti/rng.h"
#include "tutti/status.h"
#include "tutti/user.h"
#include "tutti/view.h"
#include "tutti/zip.h"

#endif
