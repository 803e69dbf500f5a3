#include "csv_writer.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "record/format.h"

void rs_write_series_header(FILE *out, struct rs_series_layout layout, const struct rs_cell *cells,
			    size_t count)
{
	fputs("time_s,gbps,bytes,flags", out);
	if (layout.reverse)
		fputs(",gbps_reverse,bytes_reverse", out);
	if (layout.stall)
		fputs(",stall_us", out);
	if (layout.receiver_stall)
		fputs(",receiver_stall_us", out);
	if (layout.rtt)
		fputs(",rtt_us", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, ",%s", cells[i].column);
	fputc('\n', out);
}

static void write_flags(FILE *out, unsigned flags, bool simulated)
{
	/* By bit of enum rs_row_flag. */
	static const char *const words[] = { "reset",	 "saturated", "late",
					     "smoothed", "outage",    "paused" };
	bool first = !simulated;

	if (simulated)
		fputs(RS_SIMULATED_FLAG, out);
	for (size_t i = 0; i < RS_COUNT_OF(words); i++) {
		if (flags & (1U << i)) {
			fprintf(out, "%s%s", first ? "" : "+", words[i]);
			first = false;
		}
	}
}

static void write_direction(FILE *out, const struct rs_recorded_row *row,
			    enum rs_direction direction)
{
	if (!row->unmeasured[direction])
		fprintf(out, ",%.6f,%" PRIu64, rs_row_direction_gbps(row, direction),
			rs_row_bytes(row, direction));
	else if (row->unloaded_ns[direction])
		fprintf(out, ",,%" PRIu64, rs_row_bytes(row, direction));
	else
		fputs(",,", out);
}

static void write_stall(FILE *out, int64_t stall_ns)
{
	fputc(',', out);
	if (stall_ns >= 0)
		fprintf(out, "%" PRId64, (stall_ns + RS_US / 2) / RS_US);
}

void rs_write_series_row(FILE *out, struct rs_series_layout layout,
			 const struct rs_recorded_row *row)
{
	fprintf(out, "%.6f", rs_seconds(row->end_ns));
	write_direction(out, row, RS_SENT);
	fputc(',', out);
	write_flags(out, row->flags, layout.simulated);
	if (layout.reverse)
		write_direction(out, row, RS_RECEIVED);
	if (layout.stall)
		write_stall(out, row->stall_ns);
	if (layout.receiver_stall)
		write_stall(out, row->receiver_stall_ns);
	if (layout.rtt)
		fputc(',', out);
	if (layout.rtt && !isnan(row->rtt_us))
		fprintf(out, "%.3f", row->rtt_us);
	for (size_t i = 0; i < row->cell_count; i++) {
		fputc(',', out);
		if (row->cells[i].read)
			fprintf(out, "%" PRIu64, row->cells[i].rise);
	}
	fputc('\n', out);
}

void rs_write_reading(FILE *out, enum rs_host host, const struct rs_sample *sample,
		      const struct rs_reading *reading)
{
	fprintf(out, "%.6f,%s,", rs_seconds(sample->time_ns), rs_host_name(host));
	rs_write_csv_text(out, reading->name);
	fprintf(out, ",%" PRIu64 ",", reading->raw);
	rs_write_csv_text(out, sample->source);
	fputc('\n', out);
}

void rs_write_event(FILE *out, const struct rs_event *event, int64_t origin_utc_ns)
{
	fprintf(out, "%.6f,%s,%s,", rs_seconds(event->time_ns),
		origin_utc_ns ? rs_format_utc(origin_utc_ns + event->time_ns).text : "",
		rs_host_name(event->host));
	rs_write_csv_text(out, event->kind);
	fputc(',', out);
	rs_write_csv_text(out, event->detail);
	fputc('\n', out);
}
