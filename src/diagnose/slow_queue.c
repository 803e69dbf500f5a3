/* The two experiments on a queue that fills slowly: how fast it does, and with whose bytes. */
#include <sys/param.h>

#include "analysis/rtt_refill.h"
#include "base/units.h"
#include "diagnosis.h"

/* Two Ethernet clocks, each within 100 ppm. A smaller climb than the least fills no queue in a
 * minute. */
#define MAX_CLOCK_PPM 220.0
#define MIN_CLOCK_PPM 0.05

/* The load of one cycle. It must end before the queue is full, and climb well above the noise. */
#define MIN_LOAD_S 0.004
#define MAX_LOAD_S 5.0
#define LOAD_WITHOUT_TROUBLE_S 2.5
#define LOAD_WITHOUT_CLIMB_S 0.16
#define FILLED_SHARE 0.6
#define SEARCH_FACTOR 5.0
#define REFILLS_S 6.0
enum { MIN_CYCLES = 6, MAX_CYCLES = 60, ROWS_PER_LOAD = 128, MIN_ROWS_PER_PAUSE = 3 };
/* Longer cycles are tried while the error is above this share, or a climb is this many errors. */
#define GOOD_ERROR_SHARE 0.04
#define SUSPICIOUS_ERRORS 2.5
#define MAX_LOAD_AFTER_BASELINE_S 48.0

/* Some NICs refresh their counters once a second, so the first readings hold earlier traffic. */
#define STALE_S 1.3
/* A cached counter must be refreshed a few times while it is watched. */
#define MIN_REFRESHES 4.0
#define BRIEF_LOAD_S 0.2
/* A trickle within these multiples of the climb explains it. A larger rate must come in bursts. */
#define MIN_TRICKLE_SHARE 0.5
#define MAX_TRICKLE_SHARE 3.0
/* One that explains less than this share leaves a fast clock beside it. */
#define WHOLE_TRICKLE_SHARE 0.7
#define MIN_FOREIGN_SHARE 0.02
/* Senders that share a link fill this much of it at least, however DCQCN makes them swing. */
#define MIN_SHARED_LINK_SHARE 0.75
/* Without marks, pauses or loss, they cost little more than they send. */
#define MIN_SHARE_OF_LOST_RATE 0.25

static double foreign_ppm(const struct rs_diagnosis *diagnosis)
{
	return 1e6 * diagnosis->foreign_gbps / diagnosis->baseline.report.run.conditions.link_gbps;
}

static bool has_steady_trickle(const struct rs_diagnosis *diagnosis)
{
	return foreign_ppm(diagnosis) < MAX_TRICKLE_SHARE * diagnosis->climb_ppm;
}

double rs_clock_ppm(const struct rs_diagnosis *diagnosis)
{
	return diagnosis->climb_ppm - (has_steady_trickle(diagnosis) ? foreign_ppm(diagnosis) : 0);
}

/* Without the link's rate, it takes far more: a share of the flow's. */
static bool outweighs_any_clock(const struct rs_diagnosis *diagnosis)
{
	if (isfinite(foreign_ppm(diagnosis)))
		return foreign_ppm(diagnosis) > MAX_CLOCK_PPM;
	return diagnosis->foreign_gbps >
	       MIN_FOREIGN_SHARE * rs_baseline_of(diagnosis)->baseline_gbps;
}

/* Most hosts receive something. It is no cause unless it and our load can fill the link. */
static bool could_cost_the_rate(const struct rs_diagnosis *diagnosis)
{
	double link_gbps = rs_link_payload_gbps(diagnosis);
	double lost_gbps = link_gbps - rs_baseline_of(diagnosis)->mean_gbps;

	if (rs_congestion_count(&diagnosis->baseline) == 0 &&
	    diagnosis->foreign_gbps < MIN_SHARE_OF_LOST_RATE * lost_gbps)
		return false;
	return !(diagnosis->baseline.peak_gbps + diagnosis->foreign_gbps <
		 MIN_SHARED_LINK_SHARE * link_gbps);
}

/* A little foreign traffic causes no loss at half our rate, unless it comes in bursts. */
static bool awaits_half_rate(const struct rs_diagnosis *diagnosis)
{
	return diagnosis->open & RS_SUSPECT(RANDOM_LOSS) && !diagnosis->tried_half_rate &&
	       !rs_baseline_of(diagnosis)->fall_count &&
	       diagnosis->foreign_gbps < MIN_FOREIGN_SHARE * rs_link_payload_gbps(diagnosis);
}

void rs_weigh_foreign_traffic(struct rs_diagnosis *diagnosis)
{
	bool only_a_queue = rs_has_only_a_queue(diagnosis);

	if (has_steady_trickle(diagnosis) &&
	    foreign_ppm(diagnosis) > MIN_TRICKLE_SHARE * diagnosis->climb_ppm) {
		diagnosis->clock_beside_trickle =
			foreign_ppm(diagnosis) < WHOLE_TRICKLE_SHARE * diagnosis->climb_ppm;
		if (!diagnosis->clock_beside_trickle)
			rs_clear(diagnosis, RS_SUSPECT(FAST_CLOCK));
		rs_confirm(diagnosis, RS_OTHER_SENDERS);
	} else if (!only_a_queue && outweighs_any_clock(diagnosis) &&
		   could_cost_the_rate(diagnosis)) {
		if (awaits_half_rate(diagnosis))
			diagnosis->open &= RS_SUSPECT(OTHER_SENDERS) | RS_SUSPECT(RANDOM_LOSS);
		else
			rs_confirm(diagnosis, RS_OTHER_SENDERS);
	} else if (diagnosis->foreign_gbps >= 0) {
		/* A trickle stays a suspect until there is a climb to compare it with, or none. */
		if (diagnosis->climb_ppm > 0 || !(diagnosis->open & RS_SUSPECT(FAST_CLOCK)) ||
		    foreign_ppm(diagnosis) < MIN_CLOCK_PPM)
			rs_clear(diagnosis, RS_SUSPECT(OTHER_SENDERS));
		if (only_a_queue && diagnosis->refilled && diagnosis->refill_load_s == 0)
			rs_confirm(diagnosis, RS_FAST_CLOCK);
	}
}

/* What is posted when a pause begins is still sent, which takes this long. */
static double posted_s(const struct rs_diagnosis *diagnosis)
{
	double gbps = rs_baseline_of(diagnosis)->baseline_gbps;

	return gbps > 0 ? diagnosis->baseline.report.run.conditions.window_bytes /
				  rs_bytes_from_gbit(gbps)
			: 0;
}

static double quiet_from_s(const struct rs_diagnosis *diagnosis)
{
	return BRIEF_LOAD_S + posted_s(diagnosis) + STALE_S + diagnosis->byte_counters.cached_s;
}

/* At full load, the two hosts' readings would have to be within microseconds of each other. */
bool rs_prepare_port_bytes(const struct rs_diagnosis *diagnosis, unsigned try,
			   struct rs_session_config *session)
{
	(void)try;
	session->interval_ns = RS_DEFAULT_INTERVAL_NS;
	session->duration_ns =
		llround(quiet_from_s(diagnosis) * 1e2) * 10 * RS_MS +
		MAX(rs_scaled_ns(diagnosis, RS_BASELINE_S),
		    llround(MIN_REFRESHES * diagnosis->byte_counters.cached_s) * RS_SECOND);
	session->flow.load_us = llround(BRIEF_LOAD_S * 1e6);
	session->flow.pause_us = session->duration_ns / RS_US;
	return !session->no_counters && rs_baseline_of(diagnosis)->baseline_gbps > 0;
}

struct rs_line rs_judge_port_bytes(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	struct rs_line line = { "" };

	diagnosis->foreign_gbps =
		rs_foreign_gbps(seen, &diagnosis->byte_counters, quiet_from_s(diagnosis));
	rs_weigh_foreign_traffic(diagnosis);
	if (isnan(diagnosis->foreign_gbps))
		RS_SAY(line, "the ports' byte counters could not be read, or had not counted "
			     "rocescope's own load");
	else if (diagnosis->foreign_gbps == 0)
		RS_SAY(line, "the receiver's port received no more than the sender's port sent");
	else
		RS_SAY(line, "the receiver's port received %s more than the sender's port sent%s",
		       rs_format_rate(diagnosis->foreign_gbps).text,
		       diagnosis->cleared & RS_SUSPECT(OTHER_SENDERS) ? ", which is not the cause"
								      : "");
	return line;
}

/* Long enough to show the slowest clock that matters. */
static double longest_usual_load_s(const struct rs_diagnosis *diagnosis)
{
	return rs_seconds(rs_scaled_ns(diagnosis, LOAD_WITHOUT_TROUBLE_S));
}

static double first_load_s(const struct rs_diagnosis *diagnosis)
{
	const struct rs_findings *findings = rs_baseline_of(diagnosis);
	double longest_s = longest_usual_load_s(diagnosis);

	if (rs_is_healthy_but_for_stalls(findings) ||
	    (rs_congestion_count(&diagnosis->baseline) == 0 && !rs_has_dips(findings)))
		return longest_s;
	if (!findings->climb.of_clock)
		return LOAD_WITHOUT_CLIMB_S;
	return fmin(longest_s, fmax(MIN_LOAD_S, FILLED_SHARE * findings->climb.height_us /
							findings->climb.ppm));
}

static double cycles_of(double period_s)
{
	return fmin(MAX_CYCLES, fmax(MIN_CYCLES, floor(REFILLS_S / period_s)));
}

bool rs_prepare_refill(const struct rs_diagnosis *diagnosis, unsigned try,
		       struct rs_session_config *session)
{
	const struct rs_findings *findings = rs_baseline_of(diagnosis);
	double load_s = try ? diagnosis->refill_load_s : first_load_s(diagnosis);
	int64_t row_us = llround(fmax(load_s * 1e6 / ROWS_PER_LOAD, RS_MIN_INTERVAL_NS / 1e3));
	struct rs_flow *flow = &session->flow;

	if (load_s == 0 || isnan(findings->rtt_us))
		return false;
	session->interval_ns = row_us * RS_US;
	flow->load_us = row_us * llround(load_s * 1e6 / (double)row_us);
	flow->pause_us = row_us * (MIN_ROWS_PER_PAUSE +
				   llround(2 * posted_s(diagnosis) * 1e6 / (double)row_us));
	session->duration_ns = (llround(cycles_of((double)(flow->load_us + flow->pause_us) / 1e6)) *
					(flow->load_us + flow->pause_us) -
				flow->pause_us) *
			       RS_US;
	return true;
}

/* Searches for cycles that are long, but end before the queue is full. 0 if none is left to try. */
static double next_load_s(struct rs_diagnosis *diagnosis, double load_s, bool filled,
			  bool suspicious)
{
	double longest_s = suspicious ? MAX_LOAD_S : longest_usual_load_s(diagnosis);
	double next_s = filled ? fmax(MIN_LOAD_S, load_s / SEARCH_FACTOR)
			       : fmin(longest_s, load_s * SEARCH_FACTOR);

	*(filled ? &diagnosis->too_long_s : &diagnosis->too_short_s) = load_s;
	if (next_s > diagnosis->too_long_s / 1.5 || next_s < diagnosis->too_short_s * 1.5 ||
	    diagnosis->load_s - rs_baseline_of(diagnosis)->end_s + next_s * cycles_of(next_s) >
		    MAX_LOAD_AFTER_BASELINE_S)
		return 0;
	return next_s;
}

static struct rs_line say_refill(const struct rs_refill *refill, double load_s, bool filled)
{
	struct rs_line line = { "" };

	RS_SAY(line, "in %zu cycles of %s, ", refill->cycles, rs_format_seconds(load_s).text);
	if (!refill->cycles)
		return rs_printable("too few probes came back");
	if (refill->drains && refill->even)
		RS_SAY(line,
		       "the round trip climbed by %.3g us a second (+-%.2g), and fell at each "
		       "pause",
		       refill->ppm, refill->ppm_error);
	else if (filled)
		RS_SAY(line, "there was no even climb, but congestion or loss");
	else
		RS_SAY(line, "the round trip did not climb (%.2f +-%.2f us a second)", refill->ppm,
		       refill->ppm_error);
	return line;
}

struct rs_line rs_judge_refill(struct rs_diagnosis *diagnosis, struct rs_observation *seen)
{
	const struct rs_run *run = &seen->report.run;
	const struct rs_findings *findings = &seen->report.findings;
	double load_s = rs_run_setting(run, "load_us") / 1e6;
	bool healthy = rs_is_healthy_but_for_stalls(rs_baseline_of(diagnosis));
	struct rs_refill refill = { .ppm = NAN };
	bool filled, climbs, suspicious, settled;
	struct rs_error why;

	if (rs_fit_refills(rs_series_rows(run->series), load_s,
			   rs_run_setting(run, "pause_us") / 1e6, &refill, &why))
		return rs_printable(why.cause);
	filled = rs_congestion_count(seen) > 0 || !refill.even;
	climbs = refill.drains && refill.even && refill.ppm > MIN_CLOCK_PPM &&
		 refill.ppm < MAX_CLOCK_PPM;
	if (climbs && (!filled || !diagnosis->refilled)) {
		diagnosis->refilled = true;
		diagnosis->climb_ppm = refill.ppm;
		diagnosis->climb_error_ppm = refill.ppm_error;
	}
	suspicious = refill.ppm > SUSPICIOUS_ERRORS * refill.ppm_error;
	/* After a healthy baseline, counts without any climb are a fault of their own. */
	settled = climbs ? !filled && refill.ppm_error < GOOD_ERROR_SHARE * refill.ppm
			 : !refill.cycles || (healthy && refill.even && !suspicious);
	diagnosis->refill_load_s = settled ? 0 : next_load_s(diagnosis, load_s, filled, suspicious);
	if (diagnosis->refilled) {
		diagnosis->open |= RS_SUSPECT(OTHER_SENDERS) & ~diagnosis->cleared;
	} else if (diagnosis->refill_load_s == 0 && refill.cycles) {
		/* A climb in the baseline stands, unless these cycles would surely have shown it.
		 */
		if (!filled &&
		    diagnosis->climb_ppm > 2 * (refill.ppm + SUSPICIOUS_ERRORS * refill.ppm_error))
			diagnosis->climb_ppm = NAN;
		if (isnan(diagnosis->climb_ppm) && run->conditions.probe_shares_path)
			rs_clear(diagnosis, RS_SUSPECT(FAST_CLOCK));
	}
	/* These cycles are also more time in which a rare fault can show. */
	if (healthy && !climbs && findings->cause < RS_FABRIC_CAUSE_COUNT &&
	    findings->cause != RS_CAUSE_CLOCK_MISMATCH && seen->counts[findings->cause] > 0)
		rs_set_baseline(diagnosis, seen);
	rs_weigh_foreign_traffic(diagnosis);
	return say_refill(&refill, load_s, filled);
}
