/* How the watchdogs of a session's ranks reach each other: through mailboxes in shared memory on a
 * node, and by UDP between nodes. Datagrams need one descriptor for any number of ranks, and no
 * connection that a stopped peer could hold up. Either way a letter may be lost, or come twice.
 * Once a mail is connected, all calls on it are made under the watchdog's lock. */
#ifndef TT_COLLECTIVE_WATCH_MAIL_H
#define TT_COLLECTIVE_WATCH_MAIL_H

#include "collective/watch/letter.h"

enum { TT_MAIL_INTERFACES = 4 };

/* What a rank publishes when its session is set up. */
typedef struct tt_mail_address {
    uint64_t token[2];     /* random; a letter that lacks its recipient's is ignored */
    uint64_t name;         /* random too, but no secret: rank 0's names the session */
    int64_t office;        /* where its mailboxes are in its arena */
    tt_arena_address bell; /* the pipe that wakes its watchdog */
    uint32_t interface[TT_MAIL_INTERFACES]; /* IPv4 addresses, or 0; in network order, as is */
    uint16_t port;
} tt_mail_address;

typedef struct tt_mailbox tt_mailbox;

typedef struct tt_neighbour {
    int rank;
    tt_mailbox *office;
} tt_neighbour;

typedef struct tt_mail {
    tt_session *session;
    int socket; /* -1 if there is none */
    tt_segment office;
    tt_mail_address *addresses;   /* by rank */
    TT_VECTOR(tt_neighbour) near; /* the node's ranks in order, with this one at `local` */
    int local;
} tt_mail;

/* Closing also follows a failed opening. A socket that cannot be had is no error. */
tutti_status tt_mail_open(tt_mail *mail, tt_session *session, tt_arena_address bell,
                          tt_mail_address *mine);
void tt_mail_close(tt_mail *mail);

/* The caller has filled in `addresses`. */
tutti_status tt_mail_connect(tt_mail *mail);

/* Never blocks. */
void tt_mail_send(tt_mail *mail, int rank, tt_letter *letter);

/* False if no more has come. */
bool tt_mail_receive(tt_mail *mail, tt_letter *letter);

#endif
