#include "pcap_writer.h"

#include <errno.h>

enum { RECORD_HEADER_BYTES = 16 };

static void give_up(struct rs_pcap_writer *pcap_writer, const char *name)
{
	int code = errno;

	rs_write_failed(&pcap_writer->failure, code,
			rs_path("%s/%s", pcap_writer->folder, name).text);
	rs_pcap_writer_close(pcap_writer);
}

static FILE *create(struct rs_pcap_writer *pcap_writer, const char *name)
{
	FILE *file = fopen(rs_path("%s/%s", pcap_writer->folder, name).text, "wxe");

	if (!file)
		give_up(pcap_writer, name);
	return file;
}

void rs_pcap_writer_open(struct rs_pcap_writer *pcap_writer, pcap_t *pcap, const char *folder)
{
	FILE *file;

	*pcap_writer = (struct rs_pcap_writer){ .folder = folder,
						.bytes = sizeof(struct pcap_file_header) };
	pcap_writer->rows = create(pcap_writer, RS_FLOWS_FILE);
	file = pcap_writer->rows ? create(pcap_writer, RS_HEADERS_FILE) : NULL;
	if (!file)
		return;
	rs_flows_write_header(pcap_writer->rows);
	pcap_writer->headers = pcap_dump_fopen(pcap, file);
	if (!pcap_writer->headers)
		give_up(pcap_writer, RS_HEADERS_FILE);
}

void rs_pcap_writer_add(struct rs_pcap_writer *pcap_writer, const struct pcap_pkthdr *header,
			const uint8_t *bytes, const struct rs_packet *packet)
{
	struct pcap_pkthdr cut = { header->ts, (bpf_u_int32)packet->header_bytes, header->len };

	if (!pcap_writer->headers || !rs_packet_is_wanted(packet))
		return;
	pcap_writer->full |=
		pcap_writer->bytes + RECORD_HEADER_BYTES + cut.caplen > RS_MAX_SAVED_BYTES;
	if (pcap_writer->full)
		return;
	pcap_dump((u_char *)pcap_writer->headers, &cut, bytes);
	pcap_writer->packets++;
	pcap_writer->bytes += RECORD_HEADER_BYTES + cut.caplen;
	if (ferror(pcap_dump_file(pcap_writer->headers)))
		give_up(pcap_writer, RS_HEADERS_FILE);
}

void rs_pcap_writer_flush(struct rs_pcap_writer *pcap_writer, struct rs_flows *flows,
			  int64_t time_ns, bool last)
{
	if (!pcap_writer->rows)
		return;
	rs_flows_write_rows(flows, pcap_writer->rows, time_ns, last);
	if (fflush(pcap_writer->rows) != 0 || ferror(pcap_writer->rows))
		give_up(pcap_writer, RS_FLOWS_FILE);
	else if (pcap_dump_flush(pcap_writer->headers) != 0)
		give_up(pcap_writer, RS_HEADERS_FILE);
}

void rs_pcap_writer_close(struct rs_pcap_writer *pcap_writer)
{
	if (pcap_writer->headers)
		pcap_dump_close(pcap_writer->headers);
	if (pcap_writer->rows)
		fclose(pcap_writer->rows);
	pcap_writer->headers = NULL;
	pcap_writer->rows = NULL;
}
