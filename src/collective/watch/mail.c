#include "collective/watch/mail.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 8 };

/* It has one writer and one reader, so a rank that is stopped half way holds up no other. An office
 * is a mailbox for each of the node's ranks, and then SLOTS letters for each. */
struct tt_mailbox {
    _Atomic uint32_t posted, taken;
};

static tt_letter *slot_of(const tt_mail *mail, tt_mailbox *office, int sender, uint32_t number)
{
    return (tt_letter *)(office + mail->near.count) + (size_t)sender * SLOTS + number % SLOTS;
}

static int64_t office_bytes(const tt_mail *mail)
{
    return (int64_t)(mail->near.count * (sizeof(tt_mailbox) + SLOTS * sizeof(tt_letter)));
}

static int by_rank(const void *rank, const void *neighbour)
{
    return *(const int *)rank - ((const tt_neighbour *)neighbour)->rank;
}

static const tt_neighbour *find_near(const tt_mail *mail, int rank)
{
    return bsearch(&rank, mail->near.at, mail->near.count, sizeof *mail->near.at, by_rank);
}

static tutti_status open_office(tt_mail *mail, tt_mail_address *mine)
{
    mail->office.bytes = office_bytes(mail);
    TT_TRY(tt_arena_alloc(&mail->session->cpu->arena, &mail->office));
    mine->office = mail->office.file_offset;
    return TUTTI_OK;
}

static void list_interfaces(uint32_t interface[TT_MAIL_INTERFACES])
{
    struct ifaddrs *all = NULL;
    int count = 0;
    if (getifaddrs(&all) != 0)
        return;
    for (const struct ifaddrs *one = all; one && count < TT_MAIL_INTERFACES; one = one->ifa_next)
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING)
            interface[count++] = ((const struct sockaddr_in *)one->ifa_addr)->sin_addr.s_addr;
    freeifaddrs(all);
}

static void open_socket(tt_mail *mail, tt_mail_address *mine)
{
    const bool one_host = mail->session->placement.local_size == mail->session->size;
    struct sockaddr_in own = {.sin_family = AF_INET,
                              .sin_addr.s_addr = htonl(one_host ? INADDR_LOOPBACK : INADDR_ANY)};
    socklen_t length = sizeof own;
    mail->socket = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (mail->socket < 0 || bind(mail->socket, (struct sockaddr *)&own, length) != 0 ||
        getsockname(mail->socket, (struct sockaddr *)&own, &length) != 0)
        return;
    mine->port = own.sin_port;
    if (one_host)
        mine->interface[0] = own.sin_addr.s_addr;
    else
        list_interfaces(mine->interface);
}

tutti_status tt_mail_open(tt_mail *mail, tt_session *session, tt_arena_address bell,
                          tt_mail_address *mine)
{
    uint64_t drawn[3];
    *mail = (tt_mail){.session = session, .socket = -1};
    if (getentropy(drawn, sizeof drawn) != 0)
        return tt_fail(TUTTI_ERR_SYSTEM, "cannot draw a random token: %s", strerror(errno));
    *mine = (tt_mail_address){.token = {drawn[0], drawn[1]}, .name = drawn[2], .bell = bell};
    mail->addresses = calloc((size_t)session->size, sizeof *mail->addresses);
    if (!mail->addresses)
        return tt_out_of_memory("the watchdogs' addresses");
    for (int r = 0; r < session->size; r++) {
        if (session->peers[r].node != session->peers[session->rank].node)
            continue;
        mail->local += r < session->rank;
        TT_TRY(tt_push(&mail->near, (tt_neighbour){.rank = r}));
    }
    if (mail->near.count < (size_t)session->size)
        open_socket(mail, mine);
    return mail->near.count > 1 ? open_office(mail, mine) : TUTTI_OK;
}

/* Peers may still write to the office, so it goes with the arena. */
void tt_mail_close(tt_mail *mail)
{
    if (mail->socket >= 0)
        close(mail->socket);
    free(mail->addresses);
    free(mail->near.at);
}

/* An address that two hosts both have, such as a container bridge's, would lead back to this one.
 */
static void forget_ambiguous(const tt_mail_address *own, tt_mail_address *other)
{
    for (int k = 0; k < TT_MAIL_INTERFACES; k++)
        for (int j = 0; j < TT_MAIL_INTERFACES; j++)
            if (other->interface[k] == own->interface[j])
                other->interface[k] = 0;
}

tutti_status tt_mail_connect(tt_mail *mail)
{
    tt_session *session = mail->session;
    for (int r = 0; r < session->size; r++)
        if (strcmp(session->peers[r].host, session->peers[session->rank].host) != 0)
            forget_ambiguous(&mail->addresses[session->rank], &mail->addresses[r]);
    TT_EACH (near, &mail->near) {
        char *office = NULL;
        if (near->rank == session->rank)
            continue;
        TT_TRY(tt_peer_arena_reach(&session->peers[near->rank].arena,
                                   mail->addresses[near->rank].office, office_bytes(mail),
                                   &office));
        near->office = (tt_mailbox *)office;
    }
    return TUTTI_OK;
}

/* The process may have gone, and its number to another. Opening the pipe to read as well rules out
 * SIGPIPE. */
static void ring(tt_arena_address bell)
{
    char path[64];
    struct stat about;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", bell.pid, bell.descriptor);
    if (stat(path, &about) != 0 || !S_ISFIFO(about.st_mode) || about.st_ino != bell.inode)
        return;
    const int pipe = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (pipe >= 0) {
        (void)!write(pipe, "", 1);
        close(pipe);
    }
}

static void send_near(tt_mail *mail, const tt_neighbour *to, const tt_letter *letter)
{
    tt_mailbox *box = &to->office[mail->local];
    const uint32_t number = atomic_load(&box->posted);
    if (number - atomic_load(&box->taken) == SLOTS)
        return;
    *slot_of(mail, to->office, mail->local, number) = *letter;
    atomic_store(&box->posted, number + 1);
    ring(mail->addresses[to->rank].bell);
}

void tt_mail_send(tt_mail *mail, int rank, tt_letter *letter)
{
    const tt_mail_address *address = &mail->addresses[rank];
    const tt_neighbour *near = find_near(mail, rank);
    memcpy(letter->token, address->token, sizeof letter->token);
    letter->from = mail->session->rank;
    if (near)
        send_near(mail, near, letter);
    for (int k = 0; k < TT_MAIL_INTERFACES && !near && mail->socket >= 0; k++) {
        const struct sockaddr_in to = {.sin_family = AF_INET,
                                       .sin_port = address->port,
                                       .sin_addr.s_addr = address->interface[k]};
        if (address->interface[k])
            (void)sendto(mail->socket, letter, sizeof *letter, 0, (const struct sockaddr *)&to,
                         sizeof to);
    }
}

static bool receive_near(tt_mail *mail, tt_letter *letter)
{
    tt_mailbox *office = (tt_mailbox *)mail->office.base;
    for (int sender = 0; office && sender < (int)mail->near.count; sender++) {
        tt_mailbox *box = &office[sender];
        const uint32_t number = atomic_load(&box->taken);
        if (number == atomic_load(&box->posted))
            continue;
        *letter = *slot_of(mail, office, sender, number);
        atomic_store(&box->taken, number + 1);
        return true;
    }
    return false;
}

/* It gives up after a few strays, so that a flood of them cannot keep the lock. */
static bool receive_far(tt_mail *mail, tt_letter *letter)
{
    enum { MOST_STRAYS = 64 };
    const uint64_t *token = mail->addresses[mail->session->rank].token;
    for (int strays = 0; mail->socket >= 0 && strays < MOST_STRAYS; strays++) {
        const ssize_t bytes = recv(mail->socket, letter, sizeof *letter, MSG_TRUNC);
        if (bytes < 0)
            break;
        if (bytes == sizeof *letter &&
            ((letter->token[0] ^ token[0]) | (letter->token[1] ^ token[1])) == 0 &&
            letter->from >= 0 && letter->from < mail->session->size)
            return true;
    }
    return false;
}

bool tt_mail_receive(tt_mail *mail, tt_letter *letter)
{
    return receive_near(mail, letter) || receive_far(mail, letter);
}
