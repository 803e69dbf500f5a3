/* What will break or cap a run, and what fixes it. docs/doctor.md describes the report's JSON. */
#pragma once

#include <jansson.h>

#include "ports/ports.h"

enum rs_severity { RS_ERROR, RS_WARNING, RS_NOTE, RS_SEVERITIES };

const char *rs_severity_name(enum rs_severity severity);

struct rs_doctor_config {
	const char *host; /* NULL for this host alone. */
	int64_t tcp_port;
	struct rs_port_filter local, remote;
	const char *sysfs;
};

/*
 * A new report, with facts and no findings yet. A host without a device and a server out of reach
 * are facts too. NULL, with @err set, if the ports that @config names do not exist.
 */
json_t *rs_examine(const struct rs_doctor_config *config, struct rs_error *err);

/* Adds "findings", the most severe first, and "unchecked". It reads nothing but @report. */
void rs_judge(json_t *report);

size_t rs_count_findings(const json_t *report, enum rs_severity severity);
/* @host is "local" or "remote". */
bool rs_has_finding(const json_t *report, const char *host, const char *id);

/* A whole number that is not negative, or else -1: the remote host may have sent anything. */
int64_t rs_fact(const json_t *object, const char *key);

struct rs_port_name {
	char text[RS_DEVICE_NAME_SIZE + 24];
};

/* "mlx5_0/1", of any facts that have a "device" and a "port". */
struct rs_port_name rs_port_name(const json_t *port);
