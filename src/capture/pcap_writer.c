#include "pcap_writer.h"

#include <errno.h>

enum { RECORD_HEADER_BYTES = 16 };

static void fail_and_close(struct rs_pcap_writer *writer, const char *name)
{
	int code = errno;

	rs_write_failed(&writer->failure, code, rs_path("%s/%s", writer->folder, name).text);
	rs_pcap_writer_close(writer);
}

static FILE *create(struct rs_pcap_writer *writer, const char *name)
{
	FILE *file = fopen(rs_path("%s/%s", writer->folder, name).text, "wxe");

	if (!file)
		fail_and_close(writer, name);
	return file;
}

void rs_pcap_writer_open(struct rs_pcap_writer *writer, pcap_t *pcap, const char *folder)
{
	FILE *file;

	*writer = (struct rs_pcap_writer){ .folder = folder,
					   .bytes = sizeof(struct pcap_file_header) };
	writer->rows = create(writer, RS_FLOWS_FILE);
	file = writer->rows ? create(writer, RS_HEADERS_FILE) : NULL;
	if (!file)
		return;
	rs_flows_write_header(writer->rows);
	writer->headers = pcap_dump_fopen(pcap, file);
	if (!writer->headers)
		fail_and_close(writer, RS_HEADERS_FILE);
}

void rs_pcap_writer_add(struct rs_pcap_writer *writer, const struct pcap_pkthdr *header,
			const uint8_t *bytes, const struct rs_packet *packet)
{
	struct pcap_pkthdr cut = { header->ts, (bpf_u_int32)packet->header_bytes, header->len };

	if (!writer->headers || !rs_packet_is_wanted(packet))
		return;
	writer->full |= writer->bytes + RECORD_HEADER_BYTES + cut.caplen > RS_MAX_SAVED_BYTES;
	if (writer->full)
		return;
	pcap_dump((u_char *)writer->headers, &cut, bytes);
	writer->packets++;
	writer->bytes += RECORD_HEADER_BYTES + cut.caplen;
	if (ferror(pcap_dump_file(writer->headers)))
		fail_and_close(writer, RS_HEADERS_FILE);
}

void rs_pcap_writer_flush(struct rs_pcap_writer *writer, struct rs_flows *flows, int64_t time_ns,
			  bool last)
{
	if (!writer->rows)
		return;
	rs_flows_write_rows(flows, writer->rows, time_ns, last);
	if (fflush(writer->rows) != 0 || ferror(writer->rows))
		fail_and_close(writer, RS_FLOWS_FILE);
	else if (pcap_dump_flush(writer->headers) != 0)
		fail_and_close(writer, RS_HEADERS_FILE);
}

void rs_pcap_writer_close(struct rs_pcap_writer *writer)
{
	if (writer->headers)
		pcap_dump_close(writer->headers);
	if (writer->rows)
		fclose(writer->rows);
	writer->headers = NULL;
	writer->rows = NULL;
}
