/* The variables that the manual's fragments use without declaring them. A fragment is compiled as
 * the body of a function, so it may declare any of these names again. */
#include <tutti.h>

extern tutti_comm *comm;
extern tutti_recorder *rec;
extern tutti_rng *rng;
extern tutti_program *step, *filter;
extern tutti_range mine;
extern tutti_view x, y, z, total, energy, noise, signal, window, scores, gradients;
extern tutti_view east_face, west_ghosts;
extern tutti_callback softmax_on_cpu, softmax_on_gpu;
extern struct particle {
    double x, v;
} * particles;
extern int rank, east, west;
extern int64_t n, rows, paths;
extern uint64_t seed;
extern double a, dt, sum, width, temperature;
extern float *on_gpu;
extern double *cells;
extern void *stream;
