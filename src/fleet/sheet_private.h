/* What the files of the acceptance sheet share. */
#pragma once

#include "analysis/rack.h"
#include "base/json.h"
#include "base/queue.h"
#include "fleet/sheet.h"
#include "report/summary.h"

struct rs_sheet_totals {
	size_t flows;
	double median_gbps; /* Which a slow partner does not lower. NAN without flows. */
	double most_gbps;   /* Retests included. */
};

struct rs_sheet_port {
	json_t *json;	  /* Its entry in ports.json, which becomes the sheet's. */
	const char *lost; /* How its rank was lost, or NULL. */
	struct rs_sheet_totals sent, received;
	double link_errors, loss;
	size_t lossy_flows;
	bool has_own_fault; /* Not one of a path, a rail or the fabric. */
	bool may_be_chance; /* That fault is only a few lossy flows. */
};

/* An all-pairs folder, read whole. */
struct rs_pairs {
	json_t *manifest, *port_file;
	json_t *hosts; /* Names, in the order of rs_rack_port.host. */
	json_t *notes; /* The last columns of retests and failed flows, by the flow's index. */
	struct rs_sheet_port *ports;
	struct rs_rack_port *places;
	struct rs_queue flows; /* struct rs_pair_flow */
	struct rs_queue lossy; /* size_t: the flows that lost packets. */
	size_t port_count, rounds;
};

/* Either way, @pairs is for rs_pairs_free(). */
int rs_pairs_read(const char *folder, struct rs_pairs *pairs, struct rs_error *err);
void rs_pairs_free(struct rs_pairs *pairs);
/* NULL if the flow has none. */
json_t *rs_pairs_note(const struct rs_pairs *pairs, size_t flow);

static inline struct rs_rack rs_pairs_rack(const struct rs_pairs *pairs)
{
	return (struct rs_rack){ pairs->places, rs_queue_at(&pairs->flows, 0), pairs->port_count,
				 pairs->flows.count };
}

/* Adds "faults", "best_gbps" and "cleared_flows" to @sheet, and "reasons" to the ports that fail.
 */
int rs_sheet_add_faults(struct rs_pairs *pairs, json_t *sheet, struct rs_error *err);
/* Whether one of doctor's findings fails its port. */
bool rs_fails_port(const json_t *finding);
/* Adds "differences" and "warnings", from the sheet's ports. */
void rs_sheet_add_differences(json_t *sheet);
/* "x8 of x16, 32 GT/s", or empty if unknown. */
struct rs_line rs_describe_pcie(const json_t *inventory);

int rs_sheet_write_matrix(const char *folder, const json_t *sheet, const struct rs_picture *picture,
			  struct rs_error *err);
struct rs_line rs_sheet_title(const json_t *sheet);
