#include "steps/cases.h"

#include <string.h>

const bench_case *case_at(int place)
{
    const bench_case *const lists[] = {whole_cases, fft3d_cases, local_cases, row_cases, NULL};
    for (int list = 0; lists[list]; list++)
        for (const bench_case *c = lists[list]; c->name; c++)
            if (place-- == 0)
                return c;
    return NULL;
}

const bench_case *case_named(const char *name)
{
    int place = 0;
    while (case_at(place) && strcmp(case_at(place)->name, name) != 0)
        place++;
    return case_at(place);
}

bool has_rows(const bench_case *which)
{
    for (const bench_case *c = row_cases; c->name; c++)
        if (c == which)
            return true;
    return false;
}

share share_of(tutti_comm *comm, const bench_case *which, share asked)
{
    const int64_t size = asked.size, length = has_rows(which) ? asked.length : 1;
    const tutti_range rows = tutti_split(comm, size < length ? 1 : (size + length / 2) / length);
    share mine = asked;
    mine.size = rows.total * length;
    mine.first = rows.begin * length;
    mine.count = rows.count * length;
    mine.rank = tutti_comm_rank(comm);
    mine.ranks = tutti_comm_size(comm);
    mine.length = length;
    mine.beside = strcmp(which->name, "overlap") ? 0 : balance_overlap(comm, size);
    mine.f64 = has_rows(which) && asked.f64;
    return mine;
}
