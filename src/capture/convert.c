#include "import/input.h"

static bool recognizes(const char *head, size_t size)
{
	(void)head;
	(void)size;
	return false;
}

const struct rs_converter rs_capture_converter = { .recognizes = recognizes };
