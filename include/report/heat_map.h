/* Several series in one picture: their sum, a lane of colours for each, and each one's mean. */
#pragma once

#include "report/dashboard.h"
#include "report/summary.h"

enum { RS_MAX_HIGHLIGHTED = 3 };

struct rs_map_series {
	const json_t *json; /* For scan(). */
	char name[64];
	double mean_gbps; /* NAN if it has no rows. */
	bool highlighted, lost;
	double lost_s;
};

struct rs_heat_map {
	struct rs_line title, headline, note, axis_label;
	const char *legend, *noun, *nouns;
	double from_s, to_s, row_s, typical_gbps;
	double origin_utc_s; /* Time 0, for an axis of clock times; 0 for an axis of seconds. */
	bool shows_highest;  /* For bursts, whose lowest rate is always 0. */
	const json_t *common_dips; /* As in a fleet's report; may be NULL. */
	/* NULL for time. Otherwise names, one for each unit of the axis, and there is no sum. */
	const json_t *columns;

	struct rs_map_series *series;
	size_t count;
	const void *parent;
	int (*scan)(const void *parent, const json_t *series, rs_row_visitor *visit, void *context,
		    struct rs_error *err);
};

/* Writes the script, which holds its own data. */
int rs_heat_map_write(const struct rs_heat_map *spec, const struct rs_picture *picture,
		      struct rs_error *err);
