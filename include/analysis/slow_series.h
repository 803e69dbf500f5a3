/* Which of several series on one time axis are slower than the others, by how much and when. */
#pragma once

#include "analysis/rows.h"

enum { RS_MAX_PEER_SLICES = 1024 };

struct rs_peer_shortfall {
	double share;	   /* Of its peers' rate; 0 if it kept up with them. */
	bool while_busy;   /* Otherwise its mean rate is lower, idle time included. */
	bool received;	   /* It is in the rows' reverse_gbps. */
	double from_s;	   /* NAN if from the start. */
	double to_s;	   /* NAN if until the end. */
	double time_share; /* Of the time in which it could be compared. */
};

struct rs_peer_series;

/* For @count series with rows of about @row_s. NULL when memory runs out. */
struct rs_peer_series *rs_peer_series_create(size_t count, double from_s, double to_s,
					     double row_s);
/* Accepts NULL. */
void rs_peer_series_destroy(struct rs_peer_series *peers);

/* The rows that follow are of series @index. @link_gbps is 0 if unknown. */
void rs_peer_series_begin(struct rs_peer_series *peers, size_t index, double link_gbps);
/* @context is the struct rs_peer_series. */
rs_row_visitor rs_peer_series_add;

/* Fills one of @shortfalls for each series. */
void rs_find_slow_series(struct rs_peer_series *peers, struct rs_peer_shortfall *shortfalls);

/* The rate that peers should reach, given all of theirs, which it sorts. NAN for fewer than two. */
double rs_peer_reference(double *gbps, size_t count);

/* Of the reference. A series below this is slow. */
#define RS_SLOW_PEER_SHARE 0.9
