/* The spaces and tabs are those that perftest prints at commit 00b55b6: scripts cut by them. */
#include "perftest_table.h"

#include "base/text.h"
#include "base/units.h"

#define RULE                                                                                       \
	"---------------------------------------------------------------------------------------"  \
	"\n"
/* Below this rate, perftest prints Gb/s with six decimals. */
#define SMALL_GBPS 0.1

/* More than any sweep has. It bounds what a client can make a server print. */
enum { MAX_ROWS = 64 };

struct column {
	const char *key;    /* In perftest's JSON. */
	const char *figure; /* In a row. */
	const char *before; /* The white space. */
};

static const struct column counted_latency[] = {
	{ "t_min", "min_us", "          " },
	{ "t_max", "trimmed_max_us", "        " },
	{ "t_typical", "typical_us", "      " },
	{ "t_avg", "trimmed_mean_us", "  \t       " },
	{ "t_stdev", "trimmed_stdev_us", "     \t" },
	{ "percentile_99", "trimmed_p99_us", "\t\t" },
	{ "percentile_99.9", "trimmed_p99_9_us", " \t\t" },
};

double rs_table_row_gbps(const json_t *row)
{
	return rs_json_get_number(row, "gbps") + rs_json_get_number(row, "reverse_gbps");
}

double rs_table_bandwidth(const struct rs_table_style *style, double gbps)
{
	return style->gbits ? gbps : rs_bytes_from_gbit(gbps) / 0x1p20;
}

static double mpps(const json_t *row, double gbps)
{
	return rs_bytes_from_gbit(gbps) / rs_json_get_number(row, "bytes") / 1e6;
}

/* Round trips a second. The latency of a READ is the whole trip, and of the others half. */
static double trips_per_s(const json_t *test, const json_t *row)
{
	return 1e6 / rs_json_get_number(row, "mean_us") /
	       (rs_json_text_is(test, "op", "read") ? 1 : 2);
}

/* Its words are joined by @space. */
static struct rs_quantity title_of(const json_t *test, char space)
{
	struct rs_quantity title = { "" };
	const char *op = rs_json_text_is(test, "op", "send")   ? "Send"
			 : rs_json_text_is(test, "op", "read") ? "RDMA_Read"
							       : "RDMA_Write";

	rs_append(title.text, sizeof(title.text), "%s%c", op, space);
	if (rs_json_get_flag(test, "both_ways"))
		rs_append(title.text, sizeof(title.text), "Bidirectional%c", space);
	rs_append(title.text, sizeof(title.text), "%s%cTest",
		  rs_json_get_flag(test, "latency") ? "Latency" : "BW", space);
	return title;
}

static const char *device_of(const json_t *test)
{
	return rs_json_get_flag(test, "simulated") ? "simulated" : rs_json_get_text(test, "device");
}

static const char *link_of(const json_t *test)
{
	return json_object_get(test, "lid") ? "IB" : "Ethernet";
}

static const char *rdma_cm_of(const json_t *test)
{
	return rs_json_get_flag(test, "rdma_cm") ? "ON" : "OFF";
}

void rs_table_print_waiting(FILE *out)
{
	fputs("\n************************************\n"
	      "* Waiting for client to connect... *\n"
	      "************************************\n",
	      out);
}

static void print_settings(FILE *out, const json_t *test)
{
	/* Scripts for ROCm look for the last four words. A count could pass for the row's size. */
	if (rs_json_text_is(test, "gpu_kind", "ROCm"))
		fputs("The messages are in ROCm memory, as bytes of GPU buffer\n", out);
	fprintf(out, RULE "%20s%s\n", "", title_of(test, ' ').text);
	fprintf(out, " Dual-port       : OFF\t\tDevice         : %.64s\n", device_of(test));
	fprintf(out, " Number of qps   : %zu\t\tTransport type : IB\n",
		rs_json_get_count(test, "qps"));
	fprintf(out, " Connection type : %.8s\t\tUsing SRQ      : OFF\n",
		rs_json_get_text(test, "transport"));
	if (json_object_get(test, "depth"))
		fprintf(out, " TX depth        : %zu\n", rs_json_get_count(test, "depth"));
	fprintf(out, " Mtu             : %zu[B]\n", rs_json_get_count(test, "mtu_bytes"));
	fprintf(out, " Link type       : %s\n", link_of(test));
	if (json_object_get(test, "gid_index"))
		fprintf(out, " GID index       : %zu\n", rs_json_get_count(test, "gid_index"));
	fprintf(out, " rdma_cm QPs\t : %s\n", rdma_cm_of(test));
}

static void print_heading(FILE *out, const struct rs_table_style *style, const json_t *test)
{
	const char *unit = style->gbits ? "Gb/sec" : "MiB/sec";

	fputs(RULE, out);
	if (!rs_json_get_flag(test, "latency"))
		fprintf(out,
			" #bytes     #iterations    BW peak[%s]    BW average[%s]   MsgRate[Mpps]",
			unit, unit);
	else if (rs_json_get_flag(test, "timed"))
		fputs(" #bytes        #iterations       t_avg[usec]    tps average", out);
	else
		fputs(" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    "
		      "t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% "
		      "percentile[usec] ",
		      out);
	fputs(style->cpu ? "    CPU_Util[%]\n" : "\n", out);
}

/* The peak is 0, as in perftest when it does not time each message. */
static void print_rate(FILE *out, const struct rs_table_style *style, const json_t *row,
		       bool forward, double gbps)
{
	size_t bytes = rs_json_get_count(row, "bytes"),
	       iterations = rs_json_get_count(row, forward ? "iterations" : "reverse_iterations");

	if (style->gbits && gbps < SMALL_GBPS)
		fprintf(out, " %-7zu    %zu           %f            %f            %f", bytes,
			iterations, 0.0, gbps, mpps(row, gbps));
	else
		fprintf(out, " %-7zu    %-10zu       %-7.2f            %-7.2f\t\t     %f", bytes,
			iterations, 0.0, rs_table_bandwidth(style, gbps), mpps(row, gbps));
}

static void print_latency(FILE *out, const json_t *test, const json_t *row)
{
	size_t bytes = rs_json_get_count(row, "bytes"),
	       iterations = rs_json_get_count(row, "iterations");

	if (rs_json_get_flag(test, "timed")) {
		fprintf(out, " %-7zu       %zu            %-7.2f        %-7.2f", bytes, iterations,
			rs_json_get_number(row, "mean_us"), trips_per_s(test, row));
		return;
	}
	fprintf(out, " %-7zu %zu", bytes, iterations);
	for (size_t i = 0; i < RS_COUNT_OF(counted_latency); i++)
		fprintf(out, "%s%-7.2f", counted_latency[i].before,
			rs_json_get_number(row, counted_latency[i].figure));
}

static void end_row(FILE *out, const struct rs_table_style *style, double cpu_percent)
{
	if (style->cpu)
		fprintf(out, "\t    %.2f", isnan(cpu_percent) ? 0 : cpu_percent);
	fputc('\n', out);
}

static double bare_number(const struct rs_table_style *style, const json_t *test, const json_t *row)
{
	if (rs_json_get_flag(test, "latency"))
		return rs_json_get_number(row, rs_json_get_flag(test, "timed") ? "mean_us"
									       : "trimmed_mean_us");
	return strcmp(style->output, "message_rate") == 0
		       ? mpps(row, rs_table_row_gbps(row))
		       : rs_table_bandwidth(style, rs_table_row_gbps(row));
}

static void print_row(FILE *out, const struct rs_table_style *style, const json_t *test,
		      const json_t *row, double cpu_percent)
{
	if (style->output) {
		fprintf(out, "%f\n", bare_number(style, test, row));
		return;
	}
	if (rs_json_get_flag(test, "latency"))
		print_latency(out, test, row);
	else
		print_rate(out, style, row, true, rs_table_row_gbps(row));
	end_row(out, style, cpu_percent);
}

/* --report-both. */
static void print_each_way(FILE *out, const struct rs_table_style *style, const json_t *test,
			   const json_t *row, double cpu_percent)
{
	bool at_server = rs_json_get_flag(test, "at_server");

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		bool forward = (host == RS_LOCAL) != at_server;

		fprintf(out, RULE "\n %s results: \n", host == RS_LOCAL ? "Local" : "Remote");
		print_heading(out, style, test);
		print_rate(out, style, row, forward,
			   rs_json_get_number(row, forward ? "gbps" : "reverse_gbps"));
		end_row(out, style, cpu_percent);
	}
	fputs(RULE, out);
}

void rs_table_print(FILE *out, const struct rs_table_style *style, const json_t *part,
		    size_t printed, double cpu_percent)
{
	const json_t *test = json_object_get(part, "test"), *row;
	bool framed = !style->output;

	/* Without a row, a script that takes the line after the heading must find none. */
	if ((framed && !style->full) || !rs_json_get_length(part, "rows"))
		return;
	if (framed && !printed && rs_json_get_flag(part, "first")) {
		print_settings(out, test);
		print_heading(out, style, test);
	}
	for (size_t i = printed; i < MAX_ROWS && (row = rs_json_get_item(part, "rows", i)); i++)
		print_row(out, style, test, row, cpu_percent);
	if (framed && rs_json_get_flag(part, "last")) {
		if (style->each_way && rs_json_get_flag(test, "both_ways") &&
		    rs_json_get_length(part, "rows") == 1)
			print_each_way(out, style, test, rs_json_get_item(part, "rows", 0),
				       cpu_percent);
		fputs(RULE, out);
	}
	fflush(out);
}

static json_t *test_info_of(const json_t *test)
{
	return json_pack("{ss ss ss sO* ss sO* ss sO* sO* ss sO* ss}", "test",
			 title_of(test, '_').text, "Dual_port", "OFF", "Device", device_of(test),
			 "Number_of_qps", json_object_get(test, "qps"), "Transport_type", "IB",
			 "Connection_type", json_object_get(test, "transport"), "Using_SRQ", "OFF",
			 "TX_depth", json_object_get(test, "depth"), "Mtu",
			 json_object_get(test, "mtu_bytes"), "Link_type", link_of(test),
			 "GID_index", json_object_get(test, "gid_index"), "rdma_cm_QPs",
			 rdma_cm_of(test));
}

void rs_table_add_results(json_t *json, const struct rs_table_style *style, const json_t *part,
			  double cpu_percent)
{
	const json_t *test = json_object_get(part, "test"),
		     *row = rs_json_get_item(part, "rows", rs_json_get_length(part, "rows") - 1);
	double gbps = rs_table_row_gbps(row);
	json_t *results;

	if (!row)
		return;
	results = json_pack("{sI sI}", "MsgSize", rs_json_get_integer(row, "bytes"), "n_iterations",
			    rs_json_get_integer(row, "iterations"));
	if (rs_json_get_flag(test, "latency")) {
		for (size_t i = 0; i < RS_COUNT_OF(counted_latency); i++)
			rs_json_set_number(results, counted_latency[i].key,
					   rs_json_get_number(row, counted_latency[i].figure));
		if (rs_json_get_flag(test, "timed")) {
			rs_json_set_number(results, "t_avg", rs_json_get_number(row, "mean_us"));
			rs_json_set_number(results, "tps_average", trips_per_s(test, row));
		}
		if (style->output)
			rs_json_set_number(results, "avg_lat", bare_number(style, test, row));
	} else {
		rs_json_set_number(results, "BW_peak", 0);
		rs_json_set_number(results, "BW_average", rs_table_bandwidth(style, gbps));
		rs_json_set_number(results, "MsgRate", mpps(row, gbps));
		if (style->output)
			rs_json_set_number(results,
					   strcmp(style->output, "message_rate") == 0
						   ? "msgRate_avg"
						   : "bw_avg",
					   bare_number(style, test, row));
	}
	if (style->cpu)
		rs_json_set_number(results, "CPU_util", cpu_percent);
	json_object_set_new(json, "test_info", test_info_of(test));
	json_object_set_new(json, "results", results);
}
