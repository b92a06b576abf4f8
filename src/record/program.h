/* A list of ops, and the steps that the passes make of it. A group is a program that runs once. */
#ifndef TT_RECORD_PROGRAM_H
#define TT_RECORD_PROGRAM_H

#include "collective/agree.h"
#include "topology/streams.h"

typedef struct tt_temp {
    int64_t bytes, offset;
    size_t first, last; /* the ops between which it holds a value; `first` is past `last` if none */
    bool written;
} tt_temp;

/* A communicator that the ops use. */
typedef struct tt_party {
    tutti_comm *comm;
    bool collectives, transfers; /* which it has, refused ones included */
    bool promised;               /* its ranks have agreed that the list will run */
    size_t first_item, items;
    tt_list_terms terms;
    uint64_t sequence; /* of the agreement, by which a replay names the program */
    tt_link_streams streams;
} tt_party;

typedef struct tt_generator_use {
    tutti_rng *rng;
    uint64_t fills;
} tt_generator_use;

typedef struct tt_step {
    enum { TT_STEP_LOCAL, TT_STEP_COLLECTIVES, TT_STEP_TRANSFERS } kind;
    size_t first, count; /* of `ops`, `items` or `transfers`; several collectives are packed */
    const tt_party *party;
    /* Transfers may stay under way through `span` later steps. Each transfer step among those is
     * one more of their stages, and so is run as a part of this one. */
    size_t span;
} tt_step;

/* Steps are placed in rounds of at most 63, after each of which all streams join. In a mask, bit 0
 * is the start of the round, and bit k is its k-th placing. */
enum { TT_ROUND = 63 };

/* Where a step runs, along with those of its span. */
typedef struct tt_placing {
    size_t step;
    /* On a device: */
    int stream;
    uint64_t after; /* what it waits for on other streams */
    bool awaited;
    /* On the CPU, communication has `before` and `behind` neighbours that run while it waits. */
    int before, behind;
    bool meanwhile; /* it is one of those */
} tt_placing;

/* Where an op of a recording came from, for printing. */
typedef struct tt_origin {
    char name[TT_NAME_BYTES];
    const char *site;
    uint32_t fused_into; /* itself, or another whose op has taken its own in */
    uint32_t neighbour;  /* the chain before it, from which `obstacle` keeps it apart */
    const char *obstacle;
} tt_origin;

/* On a device, a replay is a row of graphs, and of the steps between them that the host must queue.
 */
typedef struct tt_stretch {
    tt_graph *graph;
    size_t step;
} tt_stretch;

/* What the passes know about one op. */
typedef struct tt_slot {
    tt_task *task;
    size_t item, step;  /* `item` is of `items` or `transfers` */
    uint64_t ancestors; /* a bit for each party whose collectives it depends on */
    size_t turn;        /* ops run in the order of their turns, and then of their calls */
} tt_slot;

typedef TT_VECTOR(tt_op) tt_op_list;
typedef TT_VECTOR(tt_slot) tt_slot_list;
typedef TT_VECTOR(uint64_t) tt_key_words;
typedef struct tt_known_list tt_known_list;

/* The groups that have run before. */
typedef struct tt_reuse {
    tt_known_list *lists; /* the newest first; NULL until there is one */
    tt_key_words key;     /* of the present group, or empty if that will not be kept */
    bool lent;            /* the program's ops and slots belong to the newest */
} tt_reuse;

struct tutti_program {
    tutti_recorder *rec; /* NULL once a communicator that it uses is gone */
    const char *site;
    bool kept;        /* a recording, not a group */
    bool elaborate;   /* some op is local, or owns memory; else the passes for those are skipped */
    bool graphed;     /* a device replays it as graphs */
    bool interrupted; /* its last launch failed, so the device has not seen every draw */
    int64_t recorded_ops;
    tt_op_list ops;
    TT_VECTOR(tt_origin) origins;
    TT_VECTOR(tt_temp) temps;
    TT_VECTOR(tt_party) parties; /* by id */
    TT_VECTOR(tt_generator_use) generators;
    TT_VECTOR(tt_scalar) parameters; /* as recorded, even if no op needs one after the passes */

    tt_slot_list slots;
    TT_VECTOR(tt_item) items; /* by party, then in call order */
    TT_VECTOR(tt_transfer) transfers;
    TT_VECTOR(tt_step) steps;
    TT_VECTOR(tt_placing) placings; /* empty if the steps just run one by one */
    TT_VECTOR(const void *) holds;  /* on the heap's allocations */
    char *temp_memory;
    int64_t temp_bytes;
    TT_VECTOR(tt_stretch) stretches;
    TT_VECTOR(tt_transfer) receipts; /* on a device: its transfers with no data, to check by */
    tt_reuse reuse;
};

static inline uint64_t tt_temp_index(uint64_t temp)
{
    return (temp & UINT32_MAX) - 1;
}

static inline size_t tt_program_collective_parties(const tutti_program *program)
{
    size_t count = 0;
    TT_EACH (party, &program->parties)
        count += party->collectives;
    return count;
}

/* Finds or adds a party. */
tutti_status tt_program_party(tutti_program *program, tutti_comm *comm, tt_party **party);

/* Adds to the fills that one run takes from a generator. */
tutti_status tt_program_count_fills(tutti_program *program, tutti_rng *rng, uint64_t fills);

/* For passes. Makes a dense temporary of a view's type, shape and place. */
tutti_status tt_program_add_temp(tutti_program *program, const tutti_view *like, tutti_view *temp);

/* For passes. Puts a second copy of an op that owns no memory behind it. */
tutti_status tt_program_repeat_op(tutti_program *program, size_t k);

/* Whether each axis should be lines, even with nothing to fuse: on the CPU, and where cuFFT is
 * several times slower, which is on strided axes, unless there is just one and it is the outermost.
 */
bool tt_fft_needs_lines(const tt_backend *backend, const tt_fft *fft);

/* Whether the backend can make lines of one of an FFT's axes. */
bool tt_fft_can_be_lines(tt_backend *backend, const tt_fft *fft, int axis);

/* Runs the passes and the agreement. `refusal` is the first error among the calls, if any. */
tutti_status tt_program_build(tutti_program *program, const tt_error *refusal);

/* Queues the steps, and advances the generators. */
tutti_status tt_program_run(tutti_program *program);

tutti_status tt_program_run_step(const tutti_program *program, const tt_step *step);

/* joint.c. Runs a step, and sets how many of those `behind` it have run with it. */
tutti_status tt_program_run_jointly(const tutti_program *program, const tt_step *step,
                                    size_t *behind);

/* Whether the ranks of a distributed FFT's exchange of `bytes` read their blocks where the peers
 * have them. All say the same. */
bool tt_exchange_is_read_in_place(const tutti_comm *comm, int64_t bytes);
bool tt_op_is_read_in_place(const tt_op *op);

/* Runs such an exchange, and sets how many steps `ran` with it from `next` on, which may be NULL.
 */
tutti_status tt_exchange_read_in_place(const tutti_program *program, const tt_collective *op,
                                       const tt_step *next, size_t *ran);

/* The placing that has a step, or NULL if there are none; and its stream. */
const tt_placing *tt_placing_of(const tutti_program *program, size_t step);
int tt_stream_of(const tutti_program *program, size_t step);

/* print.c. What a step is, in words, given one of its ops and the number of calls in that. */
const char *tt_step_kind(const tt_step *step, const tt_op *op, size_t calls);

/* overlap.c. Runs the steps as they are placed. With `graphs`, a step that begins one of the
 * stretches launches that, and the other steps of the stretch do nothing. */
tutti_status tt_program_run_steps(const tutti_program *program, bool graphs);

/* Launches a graph, or queues the step. */
tutti_status tt_stretch_launch(const tutti_program *program, const tt_stretch *stretch);

/* graphs.c: a kept program on a device. */
tutti_status tt_program_capture(tutti_program *program);
tutti_status tt_program_launch(tutti_program *program);

/* reuse.c. Replaces a group's ops by the prepared ones of the same group before, if it can. */
bool tt_reuse_find(tutti_program *program);

/* Has the ops of a group that was not found, and is now prepared, kept when it is cleared. */
void tt_reuse_add(tutti_program *program);

/* Leaves the program with the ops that are to be dropped. */
void tt_reuse_take_back(tutti_program *program);
void tt_reuse_forget(tutti_program *program);

/* Frees the ops and their tasks. */
void tt_program_drop_ops(tutti_program *program);

/* Empties a program, which keeps its lists' memory and that of its temporaries. */
void tt_program_clear(tutti_program *program);

/* Frees all that a program holds. The queue is done with it. */
void tt_program_retire(tutti_program *program);

/* The passes, in order. */
tutti_status tt_pass_lower_ffts(tutti_program *program);
tutti_status tt_pass_fuse(tutti_program *program);
void tt_drop_dead_stores(tutti_program *program); /* a part of fusing */
tutti_status tt_pass_snapshot_sends(tutti_program *program);
void tt_pass_pin_parties(tutti_program *program);
tutti_status tt_pass_place_temps(tutti_program *program);
tutti_status tt_pass_find_dependencies(tutti_program *program);
tutti_status tt_pass_schedule(tutti_program *program);
tutti_status tt_pass_place_steps(tutti_program *program);

#endif
