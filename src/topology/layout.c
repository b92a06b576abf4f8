#include "topology/layout.h"

#include <stdlib.h>

static int by_label_then_rank(const void *a, const void *b, void *context)
{
    const uint64_t *labels = context;
    const int x = *(const int *)a, y = *(const int *)b;
    return labels[x] != labels[y] ? (labels[x] > labels[y]) - (labels[x] < labels[y]) : x - y;
}

/* Sets island_of, local_of and islands. */
static void find_islands(const uint64_t *labels, int ranks, tt_layout *layout)
{
    int *sorted = layout->members, *leader_of = layout->island_of;
    for (int r = 0; r < ranks; r++)
        sorted[r] = r;
    qsort_r(sorted, (size_t)ranks, sizeof *sorted, by_label_then_rank, (void *)labels);
    for (int k = 0, first = 0; k < ranks; k++) {
        if (labels[sorted[k]] != labels[sorted[first]])
            first = k;
        leader_of[sorted[k]] = sorted[first];
        layout->local_of[sorted[k]] = k - first;
    }
    for (int r = 0; r < ranks; r++)
        layout->island_of[r] =
            leader_of[r] == r ? layout->islands++ : layout->island_of[leader_of[r]];
}

tutti_status tt_layout_make(const uint64_t *labels, int ranks, int rank, tt_layout *layout)
{
    const size_t n = (size_t)ranks;
    int *memory = calloc(6 * n + 1, sizeof *memory);
    if (!memory)
        return tt_out_of_memory("the layout of the ranks");
    *layout = (tt_layout){.island_of = memory,
                          .local_of = memory + n,
                          .members = memory + 2 * n,
                          .lane = memory + 3 * n,
                          .leaders = memory + 4 * n,
                          .start = memory + 5 * n,
                          .consecutive = true};
    find_islands(labels, ranks, layout);
    layout->island = layout->island_of[rank];
    layout->local = layout->local_of[rank];

    for (int r = 0; r < ranks; r++)
        layout->start[layout->island_of[r] + 1]++;
    for (int i = 0; i < layout->islands; i++) {
        layout->widest = (int)tt_max(layout->widest, layout->start[i + 1]);
        layout->start[i + 1] += layout->start[i];
        layout->lane[i] = -1;
    }
    for (int r = 0; r < ranks; r++) {
        const int place = layout->start[layout->island_of[r]] + layout->local_of[r];
        layout->members[place] = r;
        layout->consecutive &= place == r;
        if (layout->local_of[r] == 0)
            layout->leaders[layout->island_of[r]] = r;
        if (layout->local_of[r] == layout->local)
            layout->lane[layout->island_of[r]] = r;
    }
    layout->near = tt_island_size(layout, layout->island);
    layout->even = (int64_t)layout->widest * layout->islands == ranks;
    return TUTTI_OK;
}

void tt_layout_free(tt_layout *layout)
{
    free(layout->island_of);
    *layout = (tt_layout){0};
}
