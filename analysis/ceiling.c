#include "analysis/ceiling.h"

#include "analysis/wire_format.h"
#include "base/text.h"

/* A ceiling limits a baseline that is within these shares of it. */
static const struct {
	const char *name;
	double min, max;
} caps[RS_CAP_COUNT] = {
	[RS_CAP_LINK] = { "link", 0.95, INFINITY },
	[RS_CAP_PACER] = { "pacer", 0.95, INFINITY },
	/* Which headers a NIC's limiter counts is unknown; at MTU 1024 they are 8%. */
	[RS_CAP_LIMIT] = { "rate-limit", 0.95, 1.09 },
	/* Small payloads and strict ordering cost up to a fifth more. */
	[RS_CAP_PCIE] = { "pcie", 0.78, 1 / RS_PCIE_EFFICIENCY },
	/* Each round trip also includes the time to send it and to post the next. */
	[RS_CAP_WINDOW] = { "window", 0.6, 1.25 },
};

/* Other ceilings are considered only below this share of the expected rate. */
#define FULL_SHARE 0.99
#define MTU_FIT 0.005

const char *rs_cap_name(enum rs_cap cap)
{
	return caps[cap].name;
}

double rs_payload_share(const struct rs_conditions *conditions)
{
	double size_bytes = conditions->size_bytes > 0 ? conditions->size_bytes : 65536;
	double mtu_bytes = conditions->mtu_bytes > 0 ? conditions->mtu_bytes : 4096;

	return size_bytes /
	       (rs_wire_bytes_per_message(size_bytes, mtu_bytes) + conditions->extra_message_bytes +
		conditions->extra_header_bytes * rs_packets_per_message(size_bytes, mtu_bytes));
}

static double known(double gbps)
{
	return gbps > 0 && isfinite(gbps) ? gbps : NAN;
}

/* Without an MTU, a rate that is just what some MTU leaves, or that counts headers too, is full. */
static double link_payload_gbps(const struct rs_conditions *conditions, double baseline_gbps)
{
	static const double smaller_mtus_bytes[] = { 2048, 1024 };
	double usual_gbps = conditions->link_gbps * rs_payload_share(conditions);
	struct rs_conditions guess = *conditions;

	if (rs_exceeds_link(baseline_gbps, conditions->link_gbps))
		return NAN;
	if (conditions->mtu_bytes > 0)
		return usual_gbps;
	for (size_t i = 0; i < RS_COUNT_OF(smaller_mtus_bytes); i++) {
		double gbps;

		guess.mtu_bytes = smaller_mtus_bytes[i];
		gbps = conditions->link_gbps * rs_payload_share(&guess);
		if (fabs(baseline_gbps / gbps - 1) < MTU_FIT)
			return gbps;
	}
	return baseline_gbps > (1 + MTU_FIT) * usual_gbps ? conditions->link_gbps : usual_gbps;
}

struct rs_ceiling rs_ceiling_of(const struct rs_conditions *conditions, double baseline_gbps,
				double rtt_us)
{
	struct rs_ceiling ceiling = {
		.gbps = {
			[RS_CAP_LINK] = known(link_payload_gbps(conditions, baseline_gbps)),
			[RS_CAP_PACER] = known(conditions->pace_gbps),
			[RS_CAP_LIMIT] = known(conditions->limit_gbps * fmax(1, conditions->sending_members) * rs_payload_share(conditions)),
			[RS_CAP_PCIE] = known(conditions->pcie_gbps * RS_PCIE_EFFICIENCY),
			[RS_CAP_WINDOW] = known(conditions->window_bytes * 8 / 1e3 / rtt_us),
		},
		.binding = RS_CAP_COUNT,
	};
	double nearest = INFINITY;

	ceiling.expected_gbps = fmin(ceiling.gbps[RS_CAP_LINK], ceiling.gbps[RS_CAP_PACER]);
	for (enum rs_cap cap = 0; cap < RS_CAP_COUNT; cap++) {
		double share = baseline_gbps / ceiling.gbps[cap];
		/* Relative to its tolerance, so that an exact ceiling wins over a loose one. */
		double distance = fabs(1 - share) / (1 - caps[cap].min);

		/* These two fit loosely, so they count only where they leave the link unfilled. */
		if (cap >= RS_CAP_PCIE &&
		    !(fmax(baseline_gbps, ceiling.gbps[cap]) < FULL_SHARE * ceiling.expected_gbps))
			continue;
		if (share >= caps[cap].min && share <= caps[cap].max && distance < nearest) {
			nearest = distance;
			ceiling.binding = cap;
		}
	}
	return ceiling;
}
