/* The names that SONiC, gNMI and SNMP give to a switch's counters. */
#pragma once

#include "analysis/switch.h"

/*
 * Sets @counter's role and place from @name, or its role from @role_name unless that is NULL.
 * @port is what else the file says of it, or "". False if it has no role.
 */
bool rs_name_switch_counter(const char *port, const char *name, const char *role_name,
			    struct rs_switch_counter *counter);
