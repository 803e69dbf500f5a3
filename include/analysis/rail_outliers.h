/* Which of a host's rails are slower or faster than the others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum rs_peer_position {
	RS_PEERLESS, /* Not measured, or the only one measured at its link rate. */
	RS_IN_LINE,
	RS_BEHIND, /* Of at least two others. */
	RS_AHEAD,  /* Of all others, which does not tell whose rate is the right one. */
};

struct rs_peer {
	double link_gbps;	  /* 0 if unknown. Peers have the same. */
	double gbps, spread_gbps; /* NAN if not measured. */
	/* Results. */
	enum rs_peer_position standing;
	size_t against; /* The peer that it is behind, or ahead of. */
};

/*
 * Whether @gbps is below @reference_gbps by more than the reference's own spread, within 3 to
 * 10%. The slower one's spread is ignored, since its outages are what we look for.
 */
bool rs_falls_short(double gbps, double reference_gbps, double spread_gbps);

void rs_compare_peers(struct rs_peer *peers, size_t count);
