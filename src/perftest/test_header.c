#include "test_header.h"

#include <string.h>

#include "base/text.h"
#include "tokens.h"

const char *rs_perftest_read_title(const char *at, char title[RS_FACT_BYTES])
{
	static const char *const verbs[] = { "Send_imm",   "Send",	"RDMA_Write_imm",
					     "RDMA_Write", "RDMA_Read", "Atomic",
					     NULL };
	static const char *const words[] = { "FETCH_AND_ADD", "CMP_AND_SWAP", "Bidirectional",
					     "Post List",     "BW",	      "Latency",
					     "forwarding",    "Multicast",    NULL };
	const char *word, *end = rs_skip_any(at, verbs, &word);
	size_t count = 0;

	for (; end; end = rs_skip_any(at, words, &word), count++) {
		rs_append(title, RS_FACT_BYTES, "%s ", word);
		at = end + strspn(end, " _");
	}
	if (count < 2)
		return NULL;
	rs_append(title, RS_FACT_BYTES, "Test");
	return rs_skip_phrase(at, "Test");
}

const char *rs_perftest_read_fact(const char *at, char facts[RS_FACT_COUNT][RS_FACT_BYTES])
{
	static const char *const keys[RS_FACT_COUNT] = {
		[RS_FACT_DEVICE] = "Device",	   [RS_FACT_TRANSPORT] = RS_TRANSPORT_KEY,
		[RS_FACT_QPS] = "Number of qps",   [RS_FACT_MTU] = "Mtu",
		[RS_FACT_LINK_TYPE] = "Link type",
	};

	for (size_t i = RS_FACT_DEVICE; i < RS_FACT_COUNT; i++) {
		const char *value = rs_skip_key(at, keys[i]);
		size_t length;

		if (!value)
			continue;
		length = strcspn(value, " ,}\n");
		memset(facts[i], 0, RS_FACT_BYTES);
		/* A value that ends the text may have been cut. */
		if (length < RS_FACT_BYTES && value[length] && !rs_skip_phrase(value, "null"))
			memcpy(facts[i], value, length);
		return value + length;
	}
	return NULL;
}

double rs_perftest_fact_number(const char *fact)
{
	struct rs_printed_number number;

	return rs_read_printed_number(fact, &number) && number.value >= 1 ? number.value : 0;
}
