/* The watchdog as a guest in the process. */
/* First, as its parameters would shadow the harness's globals. */
#include "collective/watch/watch.h"

#include "harness.h"

#include <glob.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Counts the watchdog's threads, and adds up a field of their status. */
static int read_threads(const char *field, int base, uint64_t *sum)
{
    glob_t files;
    int threads = 0;
    *sum = 0;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &files), 0);
    for (size_t k = 0; k < files.gl_pathc; k++) {
        char status[8192] = "";
        FILE *file = fopen(files.gl_pathv[k], "r");
        if (!file)
            continue;
        (void)!fread(status, 1, sizeof status - 1, file);
        (void)fclose(file);
        const char *value = strstr(status, field);
        if (!strstr(status, "tutti-watchdog"))
            continue;
        threads++;
        *sum += value ? strtoull(value + strlen(field), NULL, base) : 0;
    }
    globfree(&files);
    return threads;
}

static void watchdog_is_one_thread_that_sleeps_and_takes_no_signal(void **state)
{
    (void)state;
    uint64_t blocked = 0, wakings[2];
    tutti_comm *other = NULL;
    if (on_gpu())
        skip(); /* it makes rounds, and NCCL's threads take its name */
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &other));
    pause_for(0.7);
    assert_int_equal(read_threads("SigBlk:", 16, &blocked), 1);
    for (int signal = 1; signal < 32; signal++)
        assert_true(signal == SIGKILL || signal == SIGSTOP || blocked >> (signal - 1) & 1);
    (void)read_threads("\nvoluntary_ctxt_switches:", 10, &wakings[0]);
    pause_for(1.5);
    (void)read_threads("\nvoluntary_ctxt_switches:", 10, &wakings[1]);
    assert_in_range(wakings[1] - wakings[0], 0, 1); /* the round after a slow set-up */
    OK(tutti_comm_destroy(other));
}

static void watchdog_takes_only_letters_with_its_token(void **state)
{
    (void)state;
    const tt_mail *mail = &world->session->watch->mail;
    struct sockaddr_in own = {0};
    socklen_t length = sizeof own;
    if (on_gpu())
        skip(); /* the receive below would set up NCCL */
    if (mail->near.count == (size_t)ranks) {
        assert_int_equal(mail->socket, -1);
        return;
    }
    assert_int_equal(getsockname(mail->socket, (struct sockaddr *)&own, &length), 0);
    assert_int_equal(ntohl(own.sin_addr.s_addr), INADDR_LOOPBACK);

    /* Alarms that differ in a bit of the token, are too short, or come from no rank. The last is
     * right, and as letters are taken in order, its message shows that the others were ignored. */
    tutti_comm *comm = fresh_comm();
    const int sender = socket(AF_INET, SOCK_DGRAM, 0);
    for (int flaw = 0; flaw <= 4; flaw++) {
        const uint64_t *token = mail->addresses[rank].token;
        tt_letter letter = {.token = {token[0] ^ (flaw == 0), token[1] ^ (flaw == 1)},
                            .kind = TT_ALARM,
                            .from = flaw == 2 ? ranks : 0,
                            .comm = comm->id,
                            .alarm.cause.status = TUTTI_ERR_SYSTEM};
        (void)snprintf(letter.alarm.cause.message, TT_MESSAGE_BYTES, "letter %d", flaw);
        assert_true(sendto(sender, &letter, sizeof letter - (flaw == 3), 0, (struct sockaddr *)&own,
                           length) > 0);
    }
    close(sender);
    REFUSED(tutti_recv(rec, comm, allocate(TUTTI_MEMORY, TUTTI_I32, 1), rank ^ 1 ? 1 : 0),
            TUTTI_ERR_SYSTEM, "letter 4");
    bury(comm, TUTTI_ERR_SYSTEM);
}

static void watchdog_that_reaches_no_other_node_keeps_deadlines(void **state)
{
    (void)state;
    tutti_comm *comm = NULL;
    if (on_gpu() || tutti_comm_capabilities(world)->islands == 1)
        skip();
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    tutti_recorder *own = tutti_comm_recorder(comm);
    lose_far_letters(comm);
    MPI_Barrier(MPI_COMM_WORLD);
    set_deadlines(comm, rank == 0 ? 0.3 : 120, 0);
    if (!odd) {
        REFUSED(tutti_barrier(own, comm), TUTTI_ERR_TIMEOUT, "or UDP does not reach it");
        SAYS("%d (node %s), where no rank answers", ranks - 1, own_host());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    REFUSED(tutti_comm_destroy(comm), TUTTI_ERR_TIMEOUT, "where no rank answers");
}

static void flight_record_on_request(void **state)
{
    (void)state;
    /* tests/faults/records sets the folder, and reads the file. */
    check_sound(world);
    OK(tutti_barrier(tutti_at(rec, "a\ttab and a\nnew line.c:3"), world));
    REFUSED(tutti_write_flight_record(world, NULL),
            getenv("TUTTI_FLIGHT_DIR") ? TUTTI_OK : TUTTI_ERR_ARGUMENT, NULL);
    REFUSED(tutti_write_flight_record(NULL, "."), TUTTI_ERR_ARGUMENT, "`comm` is NULL");
    REFUSED(tutti_write_flight_record(world, ""), TUTTI_ERR_ARGUMENT, "give a `folder`");
    REFUSED(tutti_write_flight_record(world, "/dev/null/records"), TUTTI_ERR_SYSTEM,
            "cannot write a flight record in /dev/null/records");
}

SUITE(watchdog, TEST(watchdog_is_one_thread_that_sleeps_and_takes_no_signal),
      TEST(watchdog_takes_only_letters_with_its_token),
      TEST(watchdog_that_reaches_no_other_node_keeps_deadlines), TEST(flight_record_on_request));
