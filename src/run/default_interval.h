/* Chooses the default interval from how fast its first completions come. */
#pragma once

#include <stdint.h>

/* Fewer completions than this in a row make it uneven. */
enum { RS_COMPLETIONS_PER_ROW = 5 };

/* 0 if it is too early to tell. Otherwise a multiple of the default, up to one second. */
int64_t rs_interval_for(uint64_t completions, int64_t elapsed_ns);
