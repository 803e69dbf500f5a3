/* perftest's flags on a command line, and how they become the options of one of our commands. */
#pragma once

#include "options.h"

/* The hooks of struct rs_syntax, for `run`, `latency` and `serve`. */
rs_translate rs_translate_client, rs_translate_latency, rs_translate_server;

/* --rate_limit and --limit_bw into Gb/s, and --cq-mod into the length of a list. */
int rs_translation_amounts(struct rs_translation *translation, struct rs_error *err);
/* --ipv6 and a client's --bind_source_ip, into a device and a GID of this host. */
int rs_translation_addresses(struct rs_translation *translation, struct rs_error *err);
