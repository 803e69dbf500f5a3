/* Rank 0's side of an all-pairs run: it orders each round's flows, and writes their rows. */
#pragma once

#include "leader.h"

/* Once the ranks are ready. Sets the leader's rounds, unless no two ports can be paired. */
int rs_rounds_open(struct rs_leader *leader, struct rs_error *err);
/* Begins the next round if this one has ended. False once none is left. */
bool rs_rounds_advance(struct rs_leader *leader, int64_t now_ns);
/* Takes a rank's "result". */
void rs_rounds_take_result(struct rs_leader *leader, struct rs_rank *rank, const json_t *message);
/* Writes what is known of a round that was cut short. Does nothing without rounds. */
void rs_rounds_close(struct rs_leader *leader);
