/* Connects a rank to rank 0, and authenticates both. */
#ifndef RS_FLEET_JOIN_H
#define RS_FLEET_JOIN_H

#include "fleet/fleet.h"
#include "protocol.h"

/*
 * Finds rank 0, which may not be up yet, and joins with @details added to the "join". Sets
 * @found_at to the name that led there. Close @channel afterwards, whether this fails or not.
 */
int rs_join(const struct rs_fleet_config *config, json_t *details, struct rs_channel *channel,
	    const char **found_at, struct rs_error *err);

#endif
