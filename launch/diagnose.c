#include "diagnose.h"

#include "flight_records.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SHOWN = 16 };

/* The records of one communicator, by rank. Some ranks may have none. */
typedef struct {
    const flight_record *records;
    int count;
    const flight_row **rows; /* one for each record, that are being compared; NULL if it has none */
} crew;

static const flight_row *latest_call(const flight_record *record)
{
    return &record->rows[record->calls - 1];
}

static const flight_row *call_at(const flight_record *record, uint64_t sequence)
{
    const uint64_t place = sequence - record->rows->sequence;
    return place < record->calls ? &record->rows[place] : NULL;
}

static int by_rank(const void *rank, const void *record)
{
    return *(const int *)rank - ((const flight_record *)record)->rank;
}

static const flight_record *record_of(const crew *c, int rank)
{
    return bsearch(&rank, c->records, (size_t)c->count, sizeof *c->records, by_rank);
}

static bool is_same_call(const flight_row *a, const flight_row *b)
{
    for (column k = CALL; k < STATE; k++)
        if (strcmp(a->text[k], b->text[k]) != 0)
            return false;
    return true;
}

static bool is_send(const flight_row *row)
{
    return strcmp(row->text[CALL], "send") == 0;
}

static void print_call(const flight_row *row)
{
    static const char *const labels[STATE] = {"", ", ", ", ", ", root ", ", count "};
    for (column k = CALL; k < STATE; k++) {
        const char *label = labels[k];
        if (k == ROOT && row->kind == ROW_TRANSFER)
            label = is_send(row) ? ", to rank " : ", from rank ";
        else if (k >= ROOT && !strchr("0123456789", *row->text[k]))
            label = ", ";
        if (strcmp(row->text[k], "-") != 0)
            printf("%s%s", label, row->text[k]);
    }
    printf(" (%s)", row->text[SITE]);
}

static void print_rank(const flight_record *record)
{
    printf("rank %d (node %s)", record->rank, record->node);
}

static bool is_in_party(const crew *c, int k, const flight_row *row)
{
    return k < c->count && c->rows[k] && is_same_call(c->rows[k], row);
}

/* Prints the ranks that made the same call as record `first`, and takes them out of `rows`. */
static void print_party(const crew *c, int first)
{
    const flight_row *row = c->rows[first];
    int members = 0;
    for (int k = first; k < c->count; k++)
        members += is_in_party(c, k, row);
    printf("    ");
    if (members == 1)
        print_rank(&c->records[first]);
    for (int k = first; k < c->count; k++) {
        if (!is_in_party(c, k, row))
            continue;
        const int begin = k;
        c->rows[k] = NULL;
        while (is_in_party(c, k + 1, row) && c->records[k + 1].rank == c->records[k].rank + 1)
            c->rows[++k] = NULL;
        if (members > 1)
            printf("%s %d", begin == first ? "ranks" : ",", c->records[begin].rank);
        if (k > begin)
            printf("-%d", c->records[k].rank);
    }
    printf(": ");
    print_call(row);
    printf("\n");
}

static void print_parties(const crew *c)
{
    for (int k = 0, shown = 0; k < c->count && shown < MOST_SHOWN; k++)
        if (c->rows[k]) {
            print_party(c, k);
            shown++;
        }
}

/* Sets `hashes_differ` too. */
static bool rows_differ(const crew *c, bool *hashes_differ)
{
    const flight_row *first = NULL;
    bool differ = false;
    for (int k = 0; k < c->count; k++) {
        const flight_row *row = c->rows[k];
        first = first ? first : row;
        differ |= row && !is_same_call(row, first);
        *hashes_differ |= row && row->kind == ROW_CALL && row->number != first->number;
    }
    return differ;
}

/* The next sequence number that any record has, or 0. */
static uint64_t sequence_after(const crew *c, uint64_t sequence)
{
    uint64_t next = 0;
    for (const flight_record *r = c->records; r < c->records + c->count; r++) {
        const uint64_t own = sequence < r->rows->sequence ? r->rows->sequence : sequence + 1;
        if (call_at(r, own) && (!next || own < next))
            next = own;
    }
    return next;
}

static bool report_calls(const crew *c)
{
    for (uint64_t sequence = sequence_after(c, 0); sequence;
         sequence = sequence_after(c, sequence)) {
        bool hashes_differ = false;
        for (int k = 0; k < c->count; k++)
            c->rows[k] = call_at(&c->records[k], sequence);
        if (rows_differ(c, &hashes_differ)) {
            printf("  first divergence: collective %" PRIu64 "\n", sequence);
            print_parties(c);
            return true;
        }
        if (hashes_differ) {
            printf("  first divergence: before collective %" PRIu64 ", where the records begin\n",
                   sequence);
            return true;
        }
    }
    return false;
}

/* NULL if the record does not reach back that far, and `nothing` if the list is shorter. */
static const flight_row *member_at(const flight_record *record, uint64_t sequence, uint64_t place)
{
    static const flight_row nothing = {ROW_MEMBER,
                                       .text = {"nothing", "-", "-", "-", "-", "-", "its end"}};
    bool shorter = false;
    for (const flight_row *row = record->rows + record->calls;
         row < record->rows + record->row_count; row++) {
        if (row->kind != ROW_MEMBER || row->sequence != sequence)
            continue;
        if (row->number == place)
            return row;
        shorter = row->number < place;
    }
    return shorter ? &nothing : NULL;
}

/* Only the latest list counts: the ranks have recovered from any earlier one that differed. */
static bool report_members(const crew *c, const flight_record *furthest)
{
    const flight_row *list = latest_call(furthest);
    uint64_t place = UINT64_MAX;
    bool unused = false;
    for (size_t k = furthest->row_count; k-- > furthest->calls;)
        if (furthest->rows[k].kind == ROW_MEMBER && furthest->rows[k].sequence == list->sequence)
            place = furthest->rows[k].number;
    for (bool more = place != UINT64_MAX; more; place++) {
        const flight_row *own = member_at(furthest, list->sequence, place);
        more = own && own->sequence == list->sequence;
        for (int k = 0; k < c->count; k++)
            c->rows[k] = member_at(&c->records[k], list->sequence, place);
        if (rows_differ(c, &unused)) {
            printf("  first divergence: member %" PRIu64 " of collective %" PRIu64 ", %s\n",
                   place + 1, list->sequence, list->text[CALL]);
            print_parties(c);
            return true;
        }
    }
    return false;
}

static const flight_row *other_end(const flight_record *own, const flight_row *transfer,
                                   const flight_record *peer)
{
    for (const flight_row *row = peer->rows; row < peer->rows + peer->row_count; row++)
        if (row->kind == ROW_TRANSFER && row->peer == own->rank &&
            row->number == transfer->number && is_send(row) != is_send(transfer))
            return row;
    return NULL;
}

static void print_end(const flight_record *record, const flight_row *transfer)
{
    printf("    ");
    print_rank(record);
    printf(": ");
    if (transfer)
        print_call(transfer);
    else
        printf("none; its latest call is collective %" PRIu64, latest_call(record)->sequence);
    printf("\n");
}

/* A transfer with no other end is a finding if it is unfinished, or if its peer has gone on to
 * later collectives and still has that stretch on record. */
static bool is_unmatched(const flight_row *row, const flight_record *peer)
{
    const flight_row *oldest = peer->rows + peer->calls;
    enum { SURELY_ALL = 200 }; /* a ring of details that holds fewer has lost none */
    return strcmp(row->text[STATE], "waiting") == 0 ||
           (latest_call(peer)->sequence > row->sequence &&
            (peer->row_count - peer->calls < SURELY_ALL || oldest->sequence < row->sequence));
}

static int report_transfers(const crew *c)
{
    int found = 0;
    for (const flight_record *own = c->records; own < c->records + c->count; own++)
        for (size_t k = own->calls; k < own->row_count && found < MOST_SHOWN; k++) {
            const flight_row *row = &own->rows[k];
            const flight_record *peer = row->kind == ROW_TRANSFER ? record_of(c, row->peer) : NULL;
            const flight_row *other = peer ? other_end(own, row, peer) : NULL;
            const bool differs = other && is_send(row) &&
                                 (strcmp(row->text[COUNT], other->text[COUNT]) != 0 ||
                                  strcmp(row->text[TYPE], other->text[TYPE]) != 0);
            if (!differs && (!peer || other || !is_unmatched(row, peer)))
                continue;
            printf("  %s, after collective %" PRIu64 "\n",
                   differs ? "a send and its receive differ" : "a transfer has no other end",
                   row->sequence);
            print_end(own, row);
            print_end(peer, other);
            found++;
            break;
        }
    return found;
}

static int report_missing(const crew *c)
{
    const int ranks = c->records->ranks;
    for (int k = 0, shown = 0; k <= c->count && shown < MOST_SHOWN; k++) {
        const int first = k ? c->records[k - 1].rank + 1 : 0,
                  last = k < c->count ? c->records[k].rank - 1 : ranks - 1;
        if (first > last)
            continue;
        const flight_record *before = record_of(c, first ? first - 1 : ranks - 1);
        printf("  missing: rank%s %d", first < last ? "s" : "", first);
        if (first < last)
            printf("-%d", last);
        if (before)
            printf(" (%snode %s)", first < last ? "the first on " : "", before->next_node);
        printf(" left no record: stopped, dead, cut off, or writing to another folder\n");
        shown++;
    }
    return ranks - c->count;
}

static bool waits(const flight_record *record)
{
    for (const flight_row *row = record->rows; row < record->rows + record->row_count; row++)
        if (strcmp(row->text[STATE], "waiting") == 0)
            return true;
    return false;
}

static int report_absent(const crew *c, const flight_record *furthest)
{
    const flight_row *awaited = latest_call(furthest);
    int found = 0;
    for (const flight_record *r = c->records; r < c->records + c->count; r++) {
        if (latest_call(r)->sequence == awaited->sequence || waits(r) || found++ >= MOST_SHOWN)
            continue;
        printf("  not arrived: ");
        print_rank(r);
        printf(" has not reached collective %" PRIu64 ": ", awaited->sequence);
        print_call(awaited);
        printf("\n    its latest is collective %" PRIu64 ": ", latest_call(r)->sequence);
        print_call(latest_call(r));
        printf("\n");
        if (r->elsewhere)
            printf("    it waits on another communicator: %s\n", r->elsewhere);
    }
    if (found > MOST_SHOWN)
        printf("  and %d more ranks have not arrived\n", found - MOST_SHOWN);
    return found;
}

static void report(const crew *c)
{
    const flight_record *furthest = c->records, *failed = NULL;
    char when[64] = "";
    for (const flight_record *r = c->records; r < c->records + c->count; r++) {
        if (latest_call(r)->sequence > latest_call(furthest)->sequence)
            furthest = r;
        if (r->failure && (!failed || r->time < failed->time))
            failed = r;
    }
    struct tm calendar;
    if (localtime_r(&(time_t){(time_t)furthest->time}, &calendar))
        (void)strftime(when, sizeof when, ", written %F %T", &calendar);
    printf("communicator %s: records of %d of %d ranks%s\n", furthest->communicator, c->count,
           furthest->ranks, when);
    if (failed)
        printf("  failure: %s\n", failed->failure);
    const bool diverged = report_calls(c) || report_members(c, furthest);
    const int missing = report_missing(c);
    /* Past a divergence, the ranks' positions mean nothing. */
    if (diverged)
        return;
    const int unmatched = report_transfers(c);
    if (missing + unmatched + report_absent(c, furthest) == 0)
        printf("  all ranks agree, up to collective %" PRIu64 "\n",
               latest_call(furthest)->sequence);
}

static int by_communicator_and_rank(const void *a, const void *b)
{
    const flight_record *x = a, *y = b;
    const int order = strverscmp(x->communicator, y->communicator);
    return order ? order : x->rank - y->rank;
}

static bool report_all(flight_record *records, int count, const flight_row **rows)
{
    qsort(records, (size_t)count, sizeof *records, by_communicator_and_rank);
    for (int first = 0, end = 1; first < count; first = end++) {
        const char *name = records[first].communicator;
        for (; end < count && strcmp(records[end].communicator, name) == 0; end++)
            if (records[end].rank == records[end - 1].rank ||
                records[end].ranks != records[first].ranks) {
                (void)fprintf(stderr,
                              "tutti-info: a record of rank %d of communicator %s is there twice, "
                              "or has another count of ranks\n",
                              records[end].rank, name);
                return false;
            }
        report(&(crew){records + first, end - first, rows});
    }
    return true;
}

static int is_record(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".flight") == 0;
}

int tutti_info_diagnose(const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_record, NULL);
    flight_record *records = count > 0 ? calloc((size_t)count, sizeof *records) : NULL;
    const flight_row **rows = records ? calloc((size_t)count, sizeof(flight_row *)) : NULL;
    bool good = rows != NULL;
    if (!good)
        (void)fprintf(stderr, "tutti-info: %s: %s\n", folder,
                      count ? strerror(errno)
                            : "there are no flight records; run the job with TUTTI_FLIGHT_DIR set");
    for (int k = 0; k < count; k++) {
        char path[PATH_MAX + sizeof entries[k]->d_name];
        (void)snprintf(path, sizeof path, "%s/%s", folder, entries[k]->d_name);
        good = good && flight_record_read(path, &records[k]);
        free(entries[k]);
    }
    good = good && report_all(records, count, rows);
    for (int k = 0; records && k < count; k++)
        flight_record_free(&records[k]);
    free(entries);
    free(records);
    free(rows);
    return !good;
}
