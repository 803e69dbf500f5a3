#include "pcap_writer.h"

#include <errno.h>

enum { RECORD_HEADER_BYTES = 16 };

static void give_up(struct rs_saver *saver, const char *name)
{
	int code = errno;

	rs_write_failed(&saver->failure, code, rs_path("%s/%s", saver->folder, name).text);
	rs_saver_close(saver);
}

static FILE *create(struct rs_saver *saver, const char *name)
{
	FILE *file = fopen(rs_path("%s/%s", saver->folder, name).text, "wxe");

	if (!file)
		give_up(saver, name);
	return file;
}

void rs_saver_open(struct rs_saver *saver, pcap_t *pcap, const char *folder)
{
	FILE *file;

	*saver = (struct rs_saver){ .folder = folder, .bytes = sizeof(struct pcap_file_header) };
	saver->rows = create(saver, RS_FLOWS_FILE);
	file = saver->rows ? create(saver, RS_HEADERS_FILE) : NULL;
	if (!file)
		return;
	rs_flows_write_header(saver->rows);
	saver->headers = pcap_dump_fopen(pcap, file);
	if (!saver->headers)
		give_up(saver, RS_HEADERS_FILE);
}

void rs_saver_add(struct rs_saver *saver, const struct pcap_pkthdr *header, const uint8_t *bytes,
		  const struct rs_packet *packet)
{
	struct pcap_pkthdr cut = { header->ts, (bpf_u_int32)packet->header_bytes, header->len };

	if (!saver->headers || !rs_packet_is_wanted(packet))
		return;
	saver->full |= saver->bytes + RECORD_HEADER_BYTES + cut.caplen > RS_MAX_SAVED_BYTES;
	if (saver->full)
		return;
	pcap_dump((u_char *)saver->headers, &cut, bytes);
	saver->packets++;
	saver->bytes += RECORD_HEADER_BYTES + cut.caplen;
	if (ferror(pcap_dump_file(saver->headers)))
		give_up(saver, RS_HEADERS_FILE);
}

void rs_saver_flush(struct rs_saver *saver, struct rs_flows *flows, int64_t time_ns, bool last)
{
	if (!saver->rows)
		return;
	rs_flows_write_rows(flows, saver->rows, time_ns, last);
	if (fflush(saver->rows) != 0 || ferror(saver->rows))
		give_up(saver, RS_FLOWS_FILE);
	else if (pcap_dump_flush(saver->headers) != 0)
		give_up(saver, RS_HEADERS_FILE);
}

void rs_saver_close(struct rs_saver *saver)
{
	if (saver->headers)
		pcap_dump_close(saver->headers);
	if (saver->rows)
		fclose(saver->rows);
	saver->headers = NULL;
	saver->rows = NULL;
}
