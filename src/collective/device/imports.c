#include "collective/device/imports.h"

static void forget(tt_session *session, size_t place)
{
    const tt_import import = session->imports.at[place];
    session->imports.at[place] = session->imports.at[--session->imports.count];
    session->backend->device->forget_segment(session->backend, import.base);
    atomic_fetch_sub(&import.export->importers, 1);
    for (int r = 0; r < session->size; r++)
        session->peers[r].latest_base = NULL;
}

/* An owner retires a segment only when its own queue has seen this rank finish with it. */
void tt_imports_tidy(tt_session *session, tt_peer *owner)
{
    const unsigned retirements = atomic_load(&owner->exports->retirements);
    if (retirements == owner->retirements || session->capturing || session->beside)
        return;
    /* Unmapping waits for the GPU, which may be waiting for a launch that is yet to come. */
    bool idle = false;
    if (session->backend->device->reached(session->backend, 0, &idle) != TUTTI_OK || !idle)
        return;
    owner->retirements = retirements;
    for (size_t place = session->imports.count; place-- > 0;)
        if (!atomic_load(&session->imports.at[place].export->live))
            forget(session, place);
}

tutti_status tt_import_find(tt_session *session, tt_peer *owner, tt_far_pointer pointer,
                            char **address)
{
    *address = NULL;
    if (pointer.export < 0)
        return TUTTI_OK;
    tt_imports_tidy(session, owner);
    tt_import wanted = {&owner->exports->entry[pointer.export], NULL};
    TT_EACH (import, &session->imports)
        if (import->export == wanted.export) {
            owner->latest_export = pointer.export;
            owner->latest_base = import->base;
            *address = import->base + pointer.offset;
            return TUTTI_OK;
        }
    TT_TRY(tt_reserve(&session->imports, session->imports.count + 1));
    TT_TRY(session->backend->device->import_segment(session->backend, &wanted.export->handle,
                                                    &wanted.base));
    atomic_fetch_add(&wanted.export->importers, 1);
    *address = wanted.base + pointer.offset;
    session->imports.at[session->imports.count++] = wanted;
    return TUTTI_OK;
}

void tt_imports_close(tt_session *session)
{
    while (session->imports.count)
        forget(session, 0);
    free(session->imports.at);
    session->imports.at = NULL;
    session->imports.capacity = 0;
}
