#include "pcap_reader.h"

#include <errno.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* stdio's own is smaller than one full packet. The kernel copies fastest into whole pages. */
enum { BUFFER_BYTES = 256 << 10, PAGE_BYTES = 4096 };

/* Past these, the clock was set or files were joined. Less far back, packets are out of order. */
#define MAX_GAP_NS (3600 * RS_SECOND)
#define MAX_LATE_NS RS_SECOND
/* A century and a half; sums of two such times fit in 64 bits. */
#define MAX_TIME_NS (INT64_MAX / 2)

int rs_capture_file_open(const char *path, struct rs_capture_file *file, struct rs_error *err)
{
	FILE *stream = fopen(path, "re");
	char why[PCAP_ERRBUF_SIZE];

	*file = (struct rs_capture_file){ 0 };
	if (!stream)
		return rs_refuse(err, "check the path and its permissions", "cannot open %s: %s",
				 path, strerror(errno));
	file->buffer = aligned_alloc(PAGE_BYTES, BUFFER_BYTES);
	setvbuf(stream, file->buffer, _IOFBF, BUFFER_BYTES);
	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	file->pcap =
		pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, why);
	if (file->pcap) {
		file->link_type = pcap_datalink(file->pcap);
		return 0;
	}
	fclose(stream);
	free(file->buffer);
	rs_copy_printable(file->problem, sizeof(file->problem), why);
	return rs_refuse(err, "copy the file again, whole and as binary",
			 "cannot read the capture %s: %s", path, file->problem);
}

/* Its tv_usec holds nanoseconds. A file may put anything in both fields. */
static int64_t utc_of(const struct timeval *stamp)
{
	if (stamp->tv_sec < 0 || stamp->tv_sec >= MAX_TIME_NS / RS_SECOND || stamp->tv_usec < 0)
		return 0;
	return stamp->tv_sec * RS_SECOND + stamp->tv_usec;
}

static void follow_clock(struct rs_capture_file *file, int64_t utc_ns)
{
	int64_t step_ns;

	if (!file->packets)
		file->first_utc_ns = file->latest_utc_ns = utc_ns;
	step_ns = utc_ns - file->latest_utc_ns;
	if (step_ns > MAX_GAP_NS || step_ns < -MAX_LATE_NS || file->time_ns > MAX_TIME_NS) {
		file->leaps++;
		file->latest_utc_ns = utc_ns;
	} else if (step_ns >= 0) {
		file->time_ns += step_ns;
		file->latest_utc_ns = utc_ns;
	} else if (-step_ns > file->max_late_ns) {
		file->max_late_ns = -step_ns;
	}
}

bool rs_capture_file_next(struct rs_capture_file *file)
{
	struct pcap_pkthdr *header;
	const u_char *bytes;
	int status = pcap_next_ex(file->pcap, &header, &bytes);

	if (status == PCAP_ERROR)
		rs_copy_printable(file->problem, sizeof(file->problem), pcap_geterr(file->pcap));
	if (status != 1)
		return false;
	follow_clock(file, utc_of(&header->ts));
	file->packets++;
	file->wire_bytes = header->len;
	rs_decode(file->link_type, bytes, header->caplen, &file->packet);
	return true;
}

void rs_capture_file_close(struct rs_capture_file *file)
{
	pcap_close(file->pcap);
	free(file->buffer);
	file->pcap = NULL;
	file->buffer = NULL;
}
