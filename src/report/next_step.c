/* The next command to run, ready to paste. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/units.h"
#include "flow.h"
#include "report/explanation.h"
#include "report/rerun_command.h"
#include "traffic/endpoint.h"

enum { USUAL_DEEP_QUEUE = 4096, USUAL_DEEP_RECEIVES = 16384, SEVERAL_QPS = 8 };

/* In a scenario: one sender, on a clock no faster than the switch's, and no slower hop. */
#define ONE_FLOW "\"sender_ppm\": [0], \"cross_gbps\": 0, \"egress_gbps\": 0"

struct step {
	struct rs_command command;
	struct rs_line why;
};

/* NULL if it was not recorded. */
static const char *host_fact(const struct rs_report *report, bool sender, const char *key)
{
	return rs_json_get_word(rs_run_host(&report->run, rs_end_name(report, sender)), key, NULL);
}

static void add_device(struct step *step, const struct rs_report *report, bool sender)
{
	if (host_fact(report, sender, "device"))
		RS_SAY(step->command, " -d %s", host_fact(report, sender, "device"));
}

static void show_qos(struct step *step, const struct rs_report *report, const char *why)
{
	RS_SAY(step->command, "rocescope qos");
	add_device(step, report, true);
	if (rs_run_setting(&report->run, "tos") > 0)
		RS_SAY(step->command, " --tos %.0f", rs_run_setting(&report->run, "tos"));
	RS_SAY(step->why, "%s", why);
}

static void show_pcie(struct step *step, const struct rs_report *report, bool sender,
		      const char *where)
{
	const char *address = host_fact(report, sender, "pci_address");

	if (address) {
		RS_SAY(step->command, "sudo lspci -vv -s %s | grep -E 'LnkCap|LnkSta|MaxReadReq'",
		       address);
	} else {
		RS_SAY(step->command, "rocescope doctor");
		add_device(step, report, sender);
	}
	RS_SAY(step->why,
	       "%s: the NIC needs its full PCIe width and speed, and memory on its own NUMA node",
	       where);
}

static void after_link_errors(struct step *step, const struct rs_report *report)
{
	const char *netdev = host_fact(report,
				       rs_total_at(report, true, "phy_errors") >
					       fmax(0, rs_total_at(report, false, "phy_errors")),
				       "netdev");

	if (netdev)
		RS_SAY(step->command, "sudo ethtool -m %s", netdev);
	else
		RS_SAY(step->command, "basename -a /sys/class/infiniband/*/device/net/* | xargs "
				      "-tn1 sudo ethtool -m");
	RS_SAY(step->why, "on the host that counts the errors: check the optical power levels, "
			  "then clean, reseat or swap its cable");
}

static void after_pauses(struct step *step, const struct rs_report *report)
{
	if (fmax(rs_total_at(report, false, "pause_tx"),
		 rs_total_at(report, false, "pause_tx_us")) > 0) {
		show_pcie(step, report, false, "on the receiver");
		return;
	}
	RS_SAY(step->command, "rocescope watch -D 60");
	RS_SAY(step->why,
	       "on the other hosts of this switch: the one that sends pauses is their source");
}

static void after_cnps(struct step *step, const struct rs_report *report)
{
	const struct rs_climb *climb = &report->findings.climb;

	if (climb->of_clock) {
		step->command =
			rs_command_for(&report->run, RS_AB, "--limit %g", climb->fix_limit_gbps);
		RS_SAY(step->why, "a limit just under line rate should keep the queue empty; this "
				  "tests the limit, and then removes it");
	} else if (report->findings.suspects_clock ||
		   report->findings.list[0].kind == RS_FOUND_OSCILLATION) {
		if (rs_run_is(&report->run, "watch")) {
			RS_SAY(step->command, "rocescope serve");
			RS_SAY(step->why, "on the receiver, for `rocescope run` from this host: ");
		} else {
			step->command =
				rs_command_for(&report->run, RS_RUN_AGAIN, "-D 60 --interval 1ms");
		}
		RS_SAY(step->why, "its probe shows whether a queue fills evenly before each dip");
	} else {
		RS_SAY(step->command, "rocescope watch");
		add_device(step, report, false);
		RS_SAY(step->command, " -D 60");
		RS_SAY(step->why, "on the receiver, with this flow stopped: it shows whether other "
				  "hosts send there. If none does, the queue is at a slower or "
				  "shaped switch port on the path");
	}
}

/* The most that -t or -r can be on both hosts' devices. */
static double max_depth(const struct rs_run *run)
{
	double depth = RS_MAX_DEPTH;

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		depth = fmin(depth,
			     rs_json_get_figure(
				     json_object_get(rs_run_host(run, rs_host_name(host)), "qp"),
				     "max_depth"));
	return depth;
}

static void after_host_limit(struct step *step, const struct rs_report *report)
{
	const struct rs_conditions *conditions = &report->run.conditions;
	const struct rs_ceiling *ceiling = &report->findings.ceiling;
	double depth = ceil(2 * rs_run_setting(&report->run, "depth") * ceiling->expected_gbps /
			    report->findings.baseline_gbps);

	if (ceiling->binding == RS_CAP_PCIE && conditions->pcie_bridge[0]) {
		RS_SAY(step->command, "sudo lspci -vv -s %s | grep -E 'LnkCap|LnkSta'",
		       conditions->pcie_bridge);
		RS_SAY(step->why, "on %s host: it shows whether that link can go faster",
		       conditions->bridge_is_remote ? "the remote" : "this");
		return;
	}
	if (ceiling->binding == RS_CAP_PCIE) {
		show_pcie(step, report, true, "on both hosts");
		return;
	}
	step->command = rs_command_for(&report->run, RS_RUN_AGAIN, "-t %.0f",
				       fmin(depth, max_depth(&report->run)));
	RS_SAY(step->why, "%s",
	       depth > max_depth(&report->run)
		       ? "that is the largest queue depth of a QP: if the rate stays low, raise -q "
			 "or -s"
		       : "that keeps enough data in flight to fill the link");
}

static void after_stalls(struct step *step, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	double size_bytes = report->run.conditions.size_bytes, gap_us = 0, needed = 0;
	double depth = fmax(USUAL_DEEP_QUEUE, rs_run_setting(&report->run, "depth"));
	bool paced = report->run.conditions.pace_gbps > 0;

	for (size_t i = 0; i < findings->fall_count; i++)
		gap_us = fmax(gap_us, rs_fall_at(findings, i)->stall_us);
	if (size_bytes > 0)
		needed = rs_bytes_from_gbit(findings->baseline_gbps) * gap_us / 1e6 / size_bytes;
	depth = fmax(depth, exp2(ceil(log2(needed))));
	if (paced)
		step->command = rs_command_for(&report->run, RS_RUN_AGAIN, "%s", "");
	else
		step->command = rs_command_for(&report->run, RS_RUN_AGAIN, "-t %.0f",
					       fmin(depth, max_depth(&report->run)));
	RS_SAY(step->why, "%s",
	       paced || needed > max_depth(&report->run)
		       ? "start it on idle cores, with taskset: no queue depth can cover such gaps"
		       : "a deeper send queue keeps the link busy through such gaps; idle cores "
			 "avoid them");
}

static void after_missing_buffers(struct step *step, const struct rs_report *report)
{
	if (!rs_run_is(&report->run, "run") || rs_run_is_simulated(&report->run)) {
		RS_SAY(step->command, "rdma resource show qp");
		RS_SAY(step->why, "on the receiver: the program that owns those QPs must post "
				  "receives sooner, or more of them");
		return;
	}
	step->command = rs_command_for(
		&report->run, RS_RUN_AGAIN, "-r %.0f",
		fmin(max_depth(&report->run),
		     fmax(USUAL_DEEP_RECEIVES, rs_run_setting(&report->run, "receive_depth"))));
	RS_SAY(step->why, "rocescope's receiver stalled, or is too slow: more posted receives "
			  "cover a stall, and --threads or a larger -s reduce its load");
}

static void after_unexplained(struct step *step, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	const struct rs_run *run = &report->run;

	if (rs_outages_explain_the_rest(report)) {
		step->command = rs_command_for(run, RS_DOCTOR, "%s", "");
		RS_SAY(step->why, "then match the times in events.csv with the logs of the server "
				  "and the switches");
		return;
	}
	if (rs_has_unexplained_shortfall(findings) && !run->conditions.passive) {
		step->command = rs_command_for(
			run, RS_RUN_AGAIN, "-D 60 -q %.0f",
			fmin(RS_MAX_QPS, fmax(SEVERAL_QPS, 2 * rs_run_setting(run, "qps"))));
		RS_SAY(step->why, "if several QPs of large messages fill the link, one QP or one "
				  "path is the bottleneck");
	} else if (findings->list[0].kind == RS_FOUND_OSCILLATION) {
		step->command = rs_command_for(run, RS_RUN_AGAIN, "-D 60 --interval %.0fus",
					       1e6 * rs_finer_interval_s(findings));
		RS_SAY(step->why, "shorter rows show each dip, and which counter rises with it");
	} else if (findings->dip_count < RS_MIN_DIPS_FOR_PERIOD) {
		step->command =
			rs_command_for(run, RS_RUN_AGAIN, "-D %.0f",
				       ceil(fmax(60, 5 * (findings->end_s - findings->start_s))));
		RS_SAY(step->why,
		       "record for longer: with so few dips, coincidence can rarely be ruled out");
	} else {
		step->command = rs_command_for(run, RS_RUN_AGAIN, "-D 60 --interval 1ms");
		RS_SAY(step->why, "it records both hosts' counters at a finer interval. Log the "
				  "switch's counters meanwhile, for `analyze --with`");
	}
}

static void after_failure(struct step *step, const struct rs_report *report)
{
	const char *remedy = rs_json_get_text(report->run.manifest, "failure_remedy");

	step->command = rs_command_for(&report->run, RS_DOCTOR, "%s", "");
	step->why =
		rs_printable(remedy[0] ? remedy : "it checks both hosts and the path between them");
}

static void after_loss(struct step *step, const struct rs_report *report)
{
	show_qos(step, report,
		 "on both hosts: PFC must cover the flow's priority there and on each switch. If "
		 "it does, read the switches' discards");
}

static void after_rate_limit(struct step *step, const struct rs_report *report)
{
	show_qos(step, report, "on the sender: it shows the limit and its traffic class");
}

static void after_inconclusive(struct step *step, const struct rs_report *report)
{
	step->command = rs_command_for(&report->run, RS_RUN_AGAIN, "-D 60%s",
				       report->findings.row_s > 0.1 ? " --interval 100ms" : "");
	RS_SAY(step->why, "that records enough rows, at a short enough interval");
}

/* A cause without a row needs no next step. */
static const struct advice {
	void (*choose)(struct step *step, const struct rs_report *report);
	const char *fix; /* The changes that remove the cause from a scenario, or NULL. */
} advice_by_cause[RS_CAUSE_COUNT] = {
	[RS_CAUSE_LINK_ERRORS] = { after_link_errors, "{\"error_share\": 0}" },
	[RS_CAUSE_RECEIVER_NOT_READY] = { after_missing_buffers, "{\"receive_buffers\": 0}" },
	[RS_CAUSE_PACKET_LOSS] = { after_loss, "{\"pfc\": 1, \"loss_share\": 0}" },
	[RS_CAUSE_PFC_BACKPRESSURE] = { after_pauses, "{\"receiver_gbps\": 0, " ONE_FLOW "}" },
	[RS_CAUSE_CLOCK_MISMATCH] = { after_cnps, NULL },
	[RS_CAUSE_ECN_CONGESTION] = { after_cnps, "{" ONE_FLOW "}" },
	[RS_CAUSE_HOST_STALL] = { after_stalls, NULL },
	[RS_CAUSE_RATE_LIMIT] = { after_rate_limit,
				  "{\"maxrate_gbps\": [0, 0, 0, 0, 0, 0, 0, 0]}" },
	[RS_CAUSE_HOST_LIMIT] = { after_host_limit, "{\"pcie_gts\": 0, \"pcie_lanes\": 16}" },
	[RS_CAUSE_UNEXPLAINED] = { after_unexplained, NULL },
	[RS_CAUSE_INCONCLUSIVE] = { after_inconclusive, NULL },
	[RS_CAUSE_RUN_FAILED] = { after_failure, NULL },
};

json_t *rs_verdict_next_step(const struct rs_report *report)
{
	const struct advice *advice = &advice_by_cause[report->findings.cause];
	struct step step = { { "" }, { "" } };

	if (!advice->choose)
		return NULL;
	advice->choose(&step, report);
	/* There is no host to look at, so the simulator shows the run without its fault. */
	if (rs_can_simulate_again(&report->run) && !strstr(step.command.text, " --sim ")) {
		struct rs_line why = { "" };

		RS_SAY(why, "the same simulation%s. On a real link, run `%s`, %s",
		       advice->fix ? " without the fault" : "", step.command.text, step.why.text);
		step.why = why;
		step.command = rs_simulation_with(&report->run, advice->fix ? advice->fix : "{}");
	}
	return json_pack("{ss ss}", "command", step.command.text, "why", step.why.text);
}
