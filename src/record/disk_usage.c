#include "disk_usage.h"

#include <math.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "record/format.h"

#define CHECK_PERIOD_NS (100 * RS_MS)
/* The first second has the first value of every counter. The rate is taken from there. */
#define FIRST_NS RS_SECOND
#define FORECAST_NS (5 * RS_SECOND)
#define LONG_RUN_NS (60 * RS_SECOND)
#define HOUR_S 3600.0

/* Kept free: for the dashboard and the report, for dips.csv, and for the rows that still wait. */
#define REPORT_BYTES 2e6
#define DIPS_SHARE 0.05
#define WAITING_S 2.0

static double other_files_bytes(const char *folder)
{
	static const char *const names[] = { RS_QPS_FILE, "capture.pcap", "capture.csv" };
	struct stat status;
	double bytes = 0;

	for (size_t i = 0; i < RS_COUNT_OF(names); i++)
		if (stat(rs_path("%s/%s", folder, names[i]).text, &status) == 0)
			bytes += (double)status.st_size;
	return bytes;
}

static double usable_bytes(const struct rs_disk_usage *usage)
{
	return (double)usage->max_bytes * (1 - DIPS_SHARE) - REPORT_BYTES;
}

static void forecast(const struct rs_disk_usage *usage, double bytes_per_s,
		     const struct rs_notifier *notifier)
{
	double wanted_s = usage->duration_ns ? rs_seconds(usage->duration_ns) : INFINITY;
	double allowed_s = usage->max_bytes ? usable_bytes(usage) / bytes_per_s : INFINITY;
	double free_bytes = INFINITY;
	struct statvfs disk;
	char rest[256] = "";

	if (statvfs(usage->folder, &disk) == 0)
		free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
	if (usage->duration_ns)
		rs_append(rest, sizeof(rest), ", %s in all",
			  rs_format_bytes(bytes_per_s * wanted_s).text);
	if (free_bytes / bytes_per_s < fmin(wanted_s, allowed_s))
		rs_append(rest, sizeof(rest), "; the %s that are free will be used up after %s%s",
			  rs_format_bytes(free_bytes).text,
			  rs_format_seconds(free_bytes / bytes_per_s).text,
			  usage->duration_ns ? ": lengthen --interval, or give --max-size" : "");
	else if (allowed_s < wanted_s)
		rs_append(rest, sizeof(rest), "; --max-size will end it after %s",
			  rs_format_seconds(allowed_s).text);
	rs_notify(notifier, "the recording takes about %s of disk an hour%s",
		  rs_format_bytes(bytes_per_s * HOUR_S).text, rest);
}

void rs_disk_usage_check(struct rs_disk_usage *usage, int64_t now_ns, double bytes,
			 const struct rs_notifier *notifier)
{
	double bytes_per_s;

	bytes += other_files_bytes(usage->folder);
	bytes_per_s = bytes / rs_seconds(now_ns > FIRST_NS ? now_ns : FIRST_NS);
	usage->full = usage->max_bytes && bytes + WAITING_S * bytes_per_s >= usable_bytes(usage);
	if (!usage->first_ns && now_ns >= FIRST_NS) {
		usage->first_ns = now_ns;
		usage->first_bytes = bytes;
	} else if (!usage->forecast_shown && now_ns >= FORECAST_NS && bytes > usage->first_bytes) {
		usage->forecast_shown = true;
		if (!usage->duration_ns || usage->duration_ns > LONG_RUN_NS)
			forecast(usage,
				 (bytes - usage->first_bytes) /
					 rs_seconds(now_ns - usage->first_ns),
				 notifier);
	}
	usage->next_check_ns = usage->full || (usage->forecast_shown && !usage->max_bytes)
				       ? INT64_MAX
				       : now_ns + CHECK_PERIOD_NS;
}
