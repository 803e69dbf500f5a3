/* Chooses the ports that one rank uses. */
#pragma once

#include "fleet/fleet.h"
#include "sources/port_list.h"

/*
 * Of the ports that -d and -i allow, the one that the local rank selects. On failure @rail has only
 * the device's name, if -d gives one.
 */
int rs_choose_rail(const struct rs_fleet_config *config, struct rs_listed_port *rail,
		   struct rs_error *err);

/* Adds to @rails, a queue of struct rs_listed_port, all that a rank of this host could choose. */
void rs_list_rank_rails(const struct rs_fleet_config *config, struct rs_queue *rails);

/* Fills @ports, a queue of struct rs_listed_port, with all that they allow. */
int rs_choose_watched(const struct rs_fleet_config *config, struct rs_queue *ports,
		      struct rs_error *err);
