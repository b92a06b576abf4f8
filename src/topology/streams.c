#include "topology/streams.h"

tt_tier tt_tier_of_peer(const tt_layout *nodes, const tt_layout *gpus, int peer)
{
    if (gpus && gpus->island_of[peer] == gpus->island)
        return TT_TIER_GPU;
    return nodes->island_of[peer] == nodes->island ? TT_TIER_NODE : TT_TIER_NETWORK;
}

tt_link_streams tt_streams_plan(const tt_layout *nodes, const tt_layout *gpus, int *count)
{
    const int sharers = gpus ? gpus->near : 1;
    const bool in_use[TT_TIERS] = {sharers > 1, nodes->near > sharers, nodes->islands > 1};
    tt_link_streams streams = {.widest = TT_TIER_GPU};
    for (tt_tier tier = TT_TIER_GPU; tier < TT_TIERS; tier++)
        if (in_use[tier]) {
            streams.of_tier[tier] = (*count)++;
            streams.widest = tier;
        }
    return streams;
}

const char *tt_tier_name(tt_tier tier)
{
    static const char *const names[TT_TIERS] = {"shared-GPU", "node", "network"};
    return names[tier];
}
