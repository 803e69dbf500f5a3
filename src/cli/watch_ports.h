/* The folder of a watch of several ports: a run.json that lists a run folder for each. */
#pragma once

#include "watch/watch.h"

struct rs_path rs_port_folder(const char *parent, const struct rs_listed_port *port);
int rs_save_port_list(const char *parent, const struct rs_watch_target *targets, size_t count,
		      struct rs_error *err);

/* Prints the ranking of the ports, and saves it and each port's results. */
int rs_save_and_report_on_ports(const char *parent, bool json, struct rs_error *err);
