/* Writes a trial as the files that the product reads, and its answer for people to read. */
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "trial.h"

#define LINE_BYTES 1024

const char *const cause_names[CAUSES] = {
	"link-errors",	  "receiver-not-ready", "packet-loss", "pfc-backpressure", "clock-mismatch",
	"ecn-congestion", "host-stall",		"rate-limit",  "host-limit",	   "unexplained",
	"healthy",	  "inconclusive",	"run-failed",
};

const char *const kind_names[KINDS] = {
	"any", "dips", "event", "level-change", "oscillation", "steady-trouble", "queue",
};

static const char *const counter_names[COUNTERS] = {
	"cnp_sent",   "cnp_handled", "cnp_ignored", "ecn_marked",	"out_of_seq",
	"seq_nak",    "ack_timeout", "retransmit",  "slow_restart_cnp", "rnr_nak",
	"no_buffer",  "pause_rx",    "pause_tx",    "pause_rx_us",	"pause_tx_us",
	"pause_rx",   "pause_tx",    "pause_rx_us", "pause_tx_us",	"port_rx_discards",
	"phy_errors", "link_down",
};

/* Appends a cell and its comma. printf() would take most of the benchmark's time. */
static char *put_cell(char *at, double value, int decimals)
{
	static const double scales[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5 };
	char digits[24];
	int count = 0;

	if (!isnan(value))
		for (long rest = lround(fmax(value, 0) * scales[decimals]);
		     rest || count <= decimals; rest /= 10)
			digits[count++] = (char)('0' + rest % 10);
	while (count) {
		if (count == decimals)
			*at++ = '.';
		*at++ = digits[--count];
	}
	*at++ = ',';
	return at;
}

static void put_name(const struct trial *trial, int column, FILE *out)
{
	enum counter counter = column % COUNTERS;

	fputs(is_local(trial, column) ? "local_" : "remote_", out);
	if (counter >= OTHER_PAUSE_RX && counter <= OTHER_PAUSE_TX_US)
		fprintf(out, "prio%d_", trial->other_priority);
	fputs(counter_names[counter], out);
}

static void put_header(const struct trial *trial, FILE *out)
{
	fprintf(out, "time_s,gbps%s%s%s", trial->form == WATCH_FOLDER ? ",gbps_reverse" : "",
		trial->has_stalls ? ",stall_us" : "", trial->has_probes ? ",rtt_us" : "");
	for (int column = 0; column < COLUMNS; column++) {
		if (!(trial->columns & BIT(column)))
			continue;
		fputc(',', out);
		put_name(trial, column, out);
	}
	fputc('\n', out);
}

static void put_row(const struct trial *trial, int row, FILE *out)
{
	char line[LINE_BYTES], *at = line;

	at = put_cell(at, (row + 1) * trial->interval_s, 4);
	at = put_cell(at, gbps_at(trial, row), 5);
	if (trial->form == WATCH_FOLDER)
		at = put_cell(at, trial->reverse_gbps[row], 5);
	if (trial->has_stalls)
		at = put_cell(at, trial->stall_us[row], 1);
	if (trial->has_probes)
		at = put_cell(at, trial->probe_us[row], 3);
	for (int column = 0; column < COLUMNS; column++)
		if (trial->columns & BIT(column))
			at = put_cell(at, trial->rises[column][row], 0);
	at[-1] = '\n';
	fwrite(line, 1, at - line, out);
}

bool write_series(const struct trial *trial, const char *path)
{
	FILE *out = fopen(path, "w");
	bool failed;

	if (!out)
		return false;
	put_header(trial, out);
	for (int row = 0; row < trial->rows; row++)
		put_row(trial, row, out);
	failed = ferror(out);
	return !fclose(out) && !failed;
}

/* Releases @json. */
static bool save(json_t *json, const char *path)
{
	int failed = json_dump_file(json, path, JSON_INDENT(2) | JSON_REAL_PRECISION(9));

	json_decref(json);
	return !failed;
}

/* NULL for 0, which "o*" leaves out and "o?" writes as null. */
static json_t *unless_zero(double value)
{
	return value > 0 ? json_real(value) : NULL;
}

static json_t *host_json(const struct host *host)
{
	bool slot = host->pcie_lanes;

	return json_pack("{sf so* so* s{si si sf}}", "link_gbps", host->link_gbps, "pcie_gts",
			 slot ? json_real(host->pcie_gts) : NULL, "pcie_lanes",
			 slot ? json_integer(host->pcie_lanes) : NULL, "path", "priority",
			 EXPECTED_PRIORITY, "traffic_class", EXPECTED_PRIORITY, "limit_gbps",
			 host->limit_gbps);
}

static json_t *settings_json(const struct trial *trial)
{
	if (trial->form == WATCH_FOLDER)
		return json_pack("{sf si}", "interval_s", trial->interval_s, "mtu_bytes",
				 trial->mtu_bytes);
	return json_pack("{sf ss si si si si so*}", "interval_s", trial->interval_s, "op",
			 trial->read ? "read" : "write", "size_bytes", trial->size_bytes, "qps",
			 trial->qps, "depth", trial->depth, "mtu_bytes", trial->mtu_bytes,
			 "rate_gbps", unless_zero(trial->pacer_gbps));
}

bool write_run(const struct trial *trial, const char *path)
{
	bool watch = trial->form == WATCH_FOLDER;
	const struct host *local = &trial->hosts[trial->read ? RECEIVER : SENDER];
	const struct host *remote = &trial->hosts[trial->read ? SENDER : RECEIVER];

	return save(json_pack("{si ss ss sb ss ss* so s{so so*}}", "format_version", 1, "kind",
			      watch ? "watch" : "run", "bytes_are", watch ? "port" : "payload",
			      "simulated", true, "status", trial->failure ? "failed" : "complete",
			      "failure", trial->failure, "settings", settings_json(trial), "hosts",
			      "local", host_json(local), "remote",
			      watch ? NULL : host_json(remote)),
		    path);
}

static json_t *causes_json(unsigned causes)
{
	json_t *names = json_array();

	for (int cause = 0; cause < CAUSES; cause++)
		if (causes & BIT(cause))
			json_array_append_new(names, json_string(cause_names[cause]));
	return names;
}

static json_t *drift_json(const struct drift *drift)
{
	if (drift->from.high == 0)
		return NULL;
	return json_pack("{s[ff] s[ff]}", "from", drift->from.low, drift->from.high, "to",
			 drift->to.low, drift->to.high);
}

bool write_answer(const struct trial *trial, const char *path)
{
	const struct answer *answer = &trial->answer;
	json_t *periods = json_array(), *dips = json_array();

	for (int i = 0; i < MAX_FAULTS && answer->period_s[i] > 0; i++)
		json_array_append_new(periods,
				      json_pack("{sf sf}", "period_s", answer->period_s[i],
						"tolerance_s", answer->period_tolerance_s[i]));
	for (const struct dip *dip = trial->dips; dip < trial->dips + trial->dip_count; dip++)
		json_array_append_new(dips, json_pack("{sf sf sf ss}", "time_s",
						      dip->onset * trial->interval_s, "length_s",
						      dip->length * trial->interval_s,
						      "depth_percent", 100 * dip->depth, "cause",
						      cause_names[dip->fault->supported]));
	return save(
		json_pack("{so so so so ss so? sb so so? so? so? sf sf so}", "accepted",
			  causes_json(answer->accepted), "required", causes_json(answer->required),
			  "allowed", causes_json(answer->allowed), "not_to_rule_out",
			  causes_json(answer->risen), "kind", kind_names[answer->kind], "dip_count",
			  answer->counts_dips ? json_integer(answer->dip_count) : NULL, "aperiodic",
			  answer->aperiodic, "periods", periods, "period_drift_s",
			  drift_json(&answer->period_drift_s), "clock_offset_ppm",
			  unless_zero(answer->ppm), "ppm_drift", drift_json(&answer->ppm_drift),
			  "baseline_gbps", trial->level_gbps, "noise_gbps",
			  trial->noise_sd * trial->level_gbps, "dips", dips),
		path);
}

static void describe_fault(const struct fault *fault, FILE *out)
{
	static const char *const shapes[SHAPES] = { "square", "sawtooth", "exponential", "stairs",
						    "twin",   "vee",	  "bell",	 "slide" };
	static const char *const queues[QUEUES] = { "flat", "step", "plateau", "ramp", "climb" };

	fprintf(out, "; %s seen as %s: %d %s dips of %.3g rows, cost %.3g, rtt %s",
		cause_names[fault->cause], cause_names[fault->supported], fault->dips,
		shapes[fault->shape], fault->length, fault->lost, queues[fault->queue]);
	if (!fault->outage && fault->cause != HOST_STALL)
		fprintf(out, ", %.3g%% deep", 100 * fault->depth);
	if (fault->periodic)
		fprintf(out, ", every %.1f rows, jitter %.1f%%, drift %.0f%%, %.0f%% missed",
			fault->period, 100 * fault->jitter, 100 * fault->drift,
			100 * fault->missed_share);
}

static void describe_counters(const struct trial *trial, FILE *out)
{
	fprintf(out, "; CNP level %.0f, marks %sread", cnp_level(trial),
		trial->columns & AT_RECEIVER(ECN_MARKED) ? "" : "not ");
	for (int column = 0; column < COLUMNS; column++) {
		const struct reader *reader = reader_of(trial, column);
		double total = largest_total(trial, BIT(column));

		if (total == 0)
			continue;
		fputs(", ", out);
		put_name(trial, column, out);
		fprintf(out, " %.0f (%s%s every %d, lag %d)", total,
			trial->background & BIT(column) ? "background, " : "",
			reader->cached ? "cached" : "read", reader->pace, reader->lag);
	}
}

void remark(struct trial *trial, const char *format, ...)
{
	size_t used = strlen(trial->remarks);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(trial->remarks + used, sizeof(trial->remarks) - used, format, arguments);
	va_end(arguments);
}

void describe(const struct trial *trial, FILE *out)
{
	static const char *const forms[] = { "csv", "run", "watch" };
	static const char *const noises[NOISES] = { "gaussian", "student", "laplace", "skewed" };

	fprintf(out, "%s%s, %.1f of %gG, %d rows of %g ms, %s noise %.2g%%, correlation %.2f",
		forms[trial->form], trial->read ? " (read)" : "", trial->level_gbps,
		trial->hosts[SENDER].link_gbps, trial->rows, trial->interval_s * 1e3,
		noises[trial->noise], 100 * trial->noise_sd, trial->correlation);
	if (trial->has_probes)
		fprintf(out, ", rtt %.3g us +-%.2g every %d rows", trial->rtt_us,
			trial->probe_sd_us, trial->probe_pace);
	fprintf(out, "%s%s%s", trial->has_probes ? "" : ", no rtt_us",
		trial->has_stalls ? "" : ", no stall_us", trial->remarks);
	for (int i = 0; i < trial->fault_count; i++)
		describe_fault(&trial->faults[i], out);
	describe_counters(trial, out);
}
