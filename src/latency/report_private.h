/* What the latency report's text, findings and picture share. */
#pragma once

#include "analysis/latency_outliers.h"
#include "base/json.h"
#include "base/units.h"
#include "compare/comparison.h"
#include "latency/report.h"
#include "report/summary.h"

#define RS_NOT_EXAMINED "not-examined"

/* The figures of the pings that @host started. */
static inline json_t *started_by(const json_t *row, enum rs_host host)
{
	return json_object_get(row, rs_host_name(host));
}

static inline enum rs_op rs_latency_op(const json_t *report)
{
	enum rs_op op;

	return rs_parse_op(rs_json_get_text(json_object_get(report, "settings"), "op"), &op)
		       ? op
		       : RS_SEND;
}

/* What the report's latencies are: in a sentence, at the start of one, and after "the longest". */
struct rs_latency_words {
	const char *phrase, *heading, *noun;
};

static inline struct rs_latency_words rs_latency_words(const json_t *report)
{
	if (rs_latency_is_halved(rs_latency_op(report)))
		return (struct rs_latency_words){ "half the round trip", "Half the round trip",
						  "half round trip" };
	return (struct rs_latency_words){ "the whole round trip", "The whole round trip",
					  "round trip" };
}

static inline const char *rs_whose(enum rs_host host)
{
	return host == RS_LOCAL ? "this host" : "the remote host";
}

/* "1.25 us", "100 ms" */
static inline struct rs_quantity rs_format_us(double us)
{
	struct rs_quantity out = { "" };

	rs_append(out.text, sizeof(out.text), us < 999.5 ? "%.3g us" : "%.4g ms",
		  us < 999.5 ? us : us / 1e3);
	return out;
}

/* RS_OUTLIER_CAUSES if @key of @object names no cause. */
enum rs_outlier_cause rs_outlier_cause_in(const json_t *object, const char *key);
/* "the remote host's scheduling" */
const char *rs_outlier_cause_words(enum rs_outlier_cause cause);
/* Over every size. With RS_OUTLIER_CAUSES, those that were not examined. */
size_t rs_count_outliers(const json_t *report, enum rs_host from, enum rs_outlier_cause cause);

/* "RC SEND of 2 B for 5 s between node1 (mlx5_0/1) and node2 (mlx5_0/1)" */
struct rs_line rs_latency_heading(const json_t *report);
/* A new list of sentences, the main one first. */
json_t *rs_latency_findings(const json_t *report);
