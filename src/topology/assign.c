/* Successive shortest paths: each new rank takes a device, perhaps pushing a rank from there to
 * another, and so on. The assignment is the best one for the ranks so far after every step. */
#include "topology/assign.h"

typedef struct {
    int load;
    int64_t cost; /* of the cheapest chain of moves that adds a rank here */
    int arrival;  /* the rank that this chain moves here */
} device_state;

static bool try_moves(const int64_t *cost, int rank, int from, device_state *state, int devices)
{
    bool better = false;
    for (int to = 0; from >= 0 && state[from].cost != TT_FORBIDDEN && to < devices; to++) {
        if (cost[to] == TT_FORBIDDEN || state[from].cost - cost[from] + cost[to] >= state[to].cost)
            continue;
        state[to].cost = state[from].cost - cost[from] + cost[to];
        state[to].arrival = rank;
        better = true;
    }
    return better;
}

static int best_end(const device_state *state, int devices)
{
    int best = -1;
    for (int d = 0; d < devices; d++)
        if (state[d].cost != TT_FORBIDDEN &&
            (best < 0 || state[d].load < state[best].load ||
             (state[d].load == state[best].load && state[d].cost < state[best].cost)))
            best = d;
    return best;
}

tutti_status tt_assign(const int64_t *cost, int ranks, int devices, int *choice)
{
    device_state *state = calloc((size_t)devices + 1, sizeof *state);
    if (!state)
        return tt_out_of_memory("the choice of GPUs");
    for (int rank = 0; rank < ranks; rank++) {
        for (int d = 0; d < devices; d++)
            state[d] = (device_state){state[d].load, cost[(int64_t)rank * devices + d], rank};
        for (bool better = true; better;) {
            better = false;
            for (int r = 0; r < rank; r++)
                better |= try_moves(cost + (int64_t)r * devices, r, choice[r], state, devices);
        }
        choice[rank] = -1;
        int to = best_end(state, devices);
        if (to >= 0)
            state[to].load++;
        while (to >= 0) {
            const int mover = state[to].arrival, from = choice[mover];
            choice[mover] = to;
            to = from;
        }
    }
    free(state);
    return TUTTI_OK;
}
