/* A rank holds a record lock on its arena's file. The kernel drops that when the process ends,
 * however that happens, and no child inherits it. A rank that leaves in good order first takes the
 * file's permissions away. */
#include "collective/watch/life.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct flock life_lock(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
}

bool tt_life_begin(const tt_arena *arena)
{
    struct flock lock = life_lock();
    return fchmod(arena->address.descriptor, S_IRUSR | S_IWUSR) == 0 &&
           fcntl(arena->address.descriptor, F_SETLK, &lock) == 0;
}

void tt_life_retire(const tt_arena *arena)
{
    (void)fchmod(arena->address.descriptor, 0);
}

bool tt_life_is_lost(const tt_session *session, int rank)
{
    const tt_peer *peer = &session->peers[rank];
    struct flock lock = life_lock();
    struct stat about;
    /* The lock first, since a rank that leaves drops it last. */
    return peer->mortal && peer->node == session->peers[session->rank].node &&
           fcntl(peer->arena.descriptor, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK &&
           fstat(peer->arena.descriptor, &about) == 0 && (about.st_mode & S_IRUSR);
}
