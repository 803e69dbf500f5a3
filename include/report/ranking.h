/* Orders ports or series, worst first. */
#pragma once

#include <stdio.h>

#include "base/units.h"
#include "import/run.h"

/* One of rs_watch_figures(), for "sent", "received" or (NULL) the whole port. NAN if unknown. */
double rs_watch_figure(const json_t *figures, const char *direction, const char *key);
/* Whether the port has traffic that its RDMA counters leave out. */
bool rs_watch_is_shared(const json_t *figures);
/* Whether it sends in bursts, with idle time between them. */
bool rs_watch_is_bursty(const json_t *figures);
/* Three digits at least, and no exponent for a large one. */
struct rs_quantity rs_format_figure(double value);
void rs_print_watch_directions(FILE *out, const json_t *figures, int indent);

/*
 * Sorts the array @ports, and gives each "rank", "reason" and "notable". Each is judged by what it
 * has of a report's keys and of "below_peers".
 */
int rs_rank_ports(json_t *ports, struct rs_error *err);
