#include "flow_control.h"

#include "arithmetic.h"
#include "base/units.h"
#include "hosts.h"

struct rs_path_model rs_path_start(const struct rs_scenario *scenario, struct rs_random *seeds)
{
	double egress_gbps =
		scenario->egress_gbps > 0 ? scenario->egress_gbps : scenario->link_gbps;

	return (struct rs_path_model){
		.scenario = scenario,
		.queue.scenario = scenario,
		.at_switch.full_bytes = rs_or_infinite(scenario->buffer_bytes),
		.at_receiver.full_bytes = scenario->receiver_buffer_bytes,
		.slow = rs_on_off_start(&scenario->slow, seeds),
		.egress_bytes_per_s =
			rs_bytes_from_gbit(egress_gbps) * rs_clock_of(scenario->switch_ppm),
		.host_bytes_per_s = rs_bytes_from_gbit(rs_pcie_wire_gbps(scenario, RS_REMOTE)),
	};
}

static double taken_bytes_per_s(const struct rs_path_model *path)
{
	double slow_gbps = path->scenario->receiver_gbps;

	return slow_gbps > 0 && path->slow.on ? rs_bytes_from_gbit(slow_gbps)
					      : path->host_bytes_per_s;
}

/* Returns the share of what comes in that is dropped. */
static double plan_buffer(struct rs_flow_control *control, const struct rs_scenario *scenario,
			  double bytes, double in_bytes_per_s, double out_bytes_per_s)
{
	double growth = in_bytes_per_s - out_bytes_per_s;

	control->edge_in_s = INFINITY;
	control->growth_bytes_per_s = 0;
	if (growth > 0 && bytes >= control->full_bytes && scenario->pfc == 0)
		return growth / in_bytes_per_s;
	if (growth > 0 || (growth < 0 && bytes > 0)) {
		double xon_bytes = control->full_bytes - scenario->xon_gap_bytes;

		control->growth_bytes_per_s = growth;
		control->edge_bytes = growth > 0	 ? control->full_bytes
				      : control->pausing ? xon_bytes
							 : 0;
		control->edge_in_s = fabs((control->edge_bytes - bytes) / growth);
	}
	return 0;
}

double rs_path_plan(struct rs_path_model *path, double arriving_bytes_per_s, double now_s)
{
	const struct rs_scenario *scenario = path->scenario;
	double out_bytes_per_s = path->at_receiver.pausing ? 0 : path->egress_bytes_per_s;
	double dropped;

	path->drop_share = plan_buffer(&path->at_switch, scenario, path->queue.bytes,
				       arriving_bytes_per_s, out_bytes_per_s);
	path->entering_bytes_per_s = arriving_bytes_per_s * (1 - path->drop_share);
	if (path->queue.bytes <= 0)
		out_bytes_per_s = rs_min(out_bytes_per_s, arriving_bytes_per_s);
	dropped = plan_buffer(&path->at_receiver, scenario, path->receiver_bytes, out_bytes_per_s,
			      taken_bytes_per_s(path));
	path->discard_share = (1 - path->drop_share) * dropped;
	path->drop_share += path->discard_share;
	return rs_min(rs_min(path->at_switch.edge_in_s, path->at_receiver.edge_in_s),
		      path->slow.edge_s - now_s);
}

static void advance_buffer(struct rs_flow_control *control, const struct rs_scenario *scenario,
			   double *bytes, double seconds)
{
	if (control->pausing)
		control->pausing_s += seconds;
	if (seconds < control->edge_in_s)
		return;
	*bytes = control->edge_bytes;
	if (control->pausing || (scenario->pfc > 0 && control->growth_bytes_per_s > 0)) {
		control->pausing = !control->pausing;
		control->frames++;
	}
}

void rs_path_advance(struct rs_path_model *path, double seconds, double now_s)
{
	path->entered_bytes += path->entering_bytes_per_s * seconds;
	path->receiver_bytes += path->at_receiver.growth_bytes_per_s * seconds;
	advance_buffer(&path->at_switch, path->scenario, &path->queue.bytes, seconds);
	advance_buffer(&path->at_receiver, path->scenario, &path->receiver_bytes, seconds);
	if (now_s >= path->slow.edge_s)
		rs_on_off_flip(&path->slow);
}

double rs_path_delay_s(const struct rs_path_model *path)
{
	/* A receiver without PFC drops what it cannot take, and so never holds the switch up. */
	double taken = taken_bytes_per_s(path);
	double drain = path->scenario->pfc > 0 ? rs_min(path->egress_bytes_per_s, taken)
					       : path->egress_bytes_per_s;

	return path->queue.bytes / drain + path->receiver_bytes / taken;
}
