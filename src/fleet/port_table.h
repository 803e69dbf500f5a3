/* The ports of an all-pairs run, as rank 0 knows them: their rails, and ports.json. */
#pragma once

#include "leader.h"
#include "schedule.h"

/* Numbers the keys of @indexes from 0, as they first come. */
size_t rs_index_of(json_t *indexes, const char *key);

/* Once the ranks have joined. Gives each a row and a rail, and fails any whose port is taken. */
void rs_place_ports(struct rs_leader *leader);

/* Of the ranks that are ready, by number. Free @grid's ports if this succeeds. */
int rs_make_grid(const struct rs_rank_table *table, struct rs_schedule_grid *grid,
		 struct rs_error *err);

int rs_save_ports(const struct rs_rank_table *table, struct rs_error *err);
