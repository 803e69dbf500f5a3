/* The two hosts of a scenario: what they can carry, and how run.json describes them. */
#pragma once

#include "sim/scenario.h"
#include "sources/sample.h"

/* The depth key, or one that is enough. */
double rs_scenario_depth(const struct rs_scenario *scenario);

/* These are bytes and rates on the wire. */
double rs_message_wire_bytes(const struct rs_scenario *scenario);
double rs_posted_wire_bytes(const struct rs_scenario *scenario);
double rs_pcie_wire_gbps(const struct rs_scenario *scenario, enum rs_host host);
/* The least of what the sender's rate limit, its pacer, its PCIe link and its window allow. */
double rs_sender_wire_gbps(const struct rs_scenario *scenario);

/* A new object. */
json_t *rs_describe_simulated_host(const struct rs_scenario *scenario, enum rs_host host);
