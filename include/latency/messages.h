/* The latency job's part of the control protocol. docs/protocol.md describes it. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "latency/slice.h"

#define RS_LATENCY_JOB "latency"
#define RS_LATENCY_START "latency-start"
#define RS_LATENCY_STARTED "latency-started"
#define RS_LATENCY_SLICE "latency-slice"
#define RS_LATENCY_STOP "latency-stop"
#define RS_LATENCY_STOPPED "latency-stopped"

json_t *rs_ping_plan_to_json(const struct rs_ping_plan *plan);
int rs_ping_plan_from_json(const json_t *message, struct rs_ping_plan *plan, struct rs_error *err);

/* Slices are numbered from 0, so that one that went missing cannot pass for a quiet time. */
json_t *rs_slice_to_json(const struct rs_slice *slice, int64_t number);
int rs_slice_from_json(const json_t *message, int64_t number, struct rs_slice *slice,
		       struct rs_error *err);

/* A new object, of the few short, printable strings that a "latency-started" should hold. */
json_t *rs_host_settings_from_json(const json_t *message);
