#include "flow/gpu_choice.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_INDEX = 1023 };

static const char *const prefixes[RS_MEMORY_KINDS] = { "", "", "cuda:", "rocm:" };

struct rs_gpu_choice rs_unpack_gpu(int64_t packed)
{
	return (struct rs_gpu_choice){ (enum rs_memory_kind)(packed >> RS_GPU_KIND_SHIFT),
				       (enum rs_gpu_by)(packed >> RS_GPU_BY_SHIFT & 0xf),
				       packed & RS_GPU_NUMBER_MASK };
}

bool rs_parse_pci_address(const char *text, int64_t *address)
{
	/* The domain, bus, device and function. */
	static const struct {
		int bits;
		char end;
	} fields[] = { { 32, ':' }, { 8, ':' }, { 5, '.' }, { 3, '\0' } };
	bool has_domain = strchr(text, ':') != strrchr(text, ':');

	*address = 0;
	for (size_t i = has_domain ? 0 : 1; i < sizeof(fields) / sizeof(fields[0]); i++) {
		char *end;
		uint64_t value = strtoull(text, &end, 16);

		if (!isxdigit((unsigned char)*text) || *end != fields[i].end ||
		    value >> fields[i].bits)
			return false;
		*address = *address << fields[i].bits | (int64_t)value;
		text = end + 1;
	}
	return true;
}

struct rs_quantity rs_format_pci_address(int64_t address)
{
	struct rs_quantity out;

	snprintf(out.text, sizeof(out.text), "%04x:%02x:%02x.%x", (unsigned)(address >> 16),
		 (unsigned)(address >> 8 & 0xff), (unsigned)(address >> 3 & 0x1f),
		 (unsigned)(address & 7));
	return out;
}

bool rs_parse_gpu(const char *text, int64_t *packed)
{
	enum rs_memory_kind kind = RS_ROCM;
	int64_t number;

	*packed = 0;
	if (strcasecmp(text, "none") == 0)
		return true;
	while (strncasecmp(text, prefixes[kind], strlen(prefixes[kind])) != 0)
		kind--;
	text += strlen(prefixes[kind]);
	if (strcasecmp(text, "nearest") == 0)
		*packed = RS_PACK_GPU(kind, RS_GPU_NEAREST, 0);
	else if (rs_parse_pci_address(text, &number))
		*packed = RS_PACK_GPU(kind, RS_GPU_BY_ADDRESS, number);
	else if (rs_parse_integer(text, &number) && number >= 0 && number <= MAX_INDEX)
		*packed = RS_PACK_GPU(kind, RS_GPU_BY_INDEX, number);
	return *packed != 0;
}

struct rs_quantity rs_format_gpu(int64_t packed)
{
	struct rs_gpu_choice gpu = rs_unpack_gpu(packed);
	struct rs_quantity out;

	if (gpu.by == RS_GPU_BY_INDEX)
		snprintf(out.text, sizeof(out.text), "%s%d", prefixes[gpu.kind], (int)gpu.number);
	else
		snprintf(out.text, sizeof(out.text), "%s%.16s", prefixes[gpu.kind],
			 gpu.by == RS_GPU_BY_ADDRESS ? rs_format_pci_address(gpu.number).text
			 : packed		     ? "nearest"
						     : "none");
	return out;
}
