/* From the rates between pairs of ports to the parts that are at fault, and the retests to run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A flow is slow under this share of the best pairs' rate; those are, under it of their ceiling. */
#define RS_PASSING_SHARE 0.93

/* Both count from 0, and are less than the number of ports. */
struct rs_rack_port {
	uint32_t host, rail;
};

/* One direction of a pair. A flow that ended because a rank was lost is left out. */
struct rs_pair_flow {
	uint32_t from, to;   /* Ports. */
	double gbps;	     /* The mean; 0 if the flow could not start or broke off. */
	double ceiling_gbps; /* NAN if unknown. */
	bool retest;	     /* It ran alone. */
};

struct rs_rack {
	const struct rs_rack_port *ports;
	const struct rs_pair_flow *flows;
	size_t port_count, flow_count;
};

enum rs_rack_part {
	RS_PART_FABRIC,
	RS_PART_RAIL,
	RS_PART_HOST,
	RS_PART_PORT, /* Both as a sender and as a receiver. */
	RS_PART_SENDER,
	RS_PART_RECEIVER,
	RS_PART_PATH,
};

enum { RS_NO_FLOW = -1 };

struct rs_rack_fault {
	enum rs_rack_part part;
	uint32_t index; /* Of the rail, host or port; for a path, of the port that sends. */
	uint32_t to;	/* The port at the end of a path. */
	bool sends,
		receives; /* Which directions are slow. A path that is slow both ways has both. */
	double shortfall; /* From 0 to 1, of the best rate; the fabric's, of the ceiling. */
	size_t flows, slow_flows; /* In the rounds. */
	bool partial;		  /* Many of its flows are slow, and others are not. */
	ptrdiff_t retest;	  /* The flow that retested it, or RS_NO_FLOW. */
};

struct rs_retest {
	uint32_t from, to;
};

struct rs_rack_faults {
	double best_gbps;     /* Of the best pairs, less their noise. NAN if no flow ran. */
	size_t cleared_flows; /* Slow in their round for no part's fault, and normal alone. */
	struct rs_rack_fault *faults; /* The widest first. */
	size_t count;
	/*
	 * One-way flows to run alone, the most useful first: each suspect with a good partner, and
	 * each slow path again. None of them has run as a retest yet, so after running them and
	 * adding their flows, a second call gives only what their results made necessary.
	 */
	struct rs_retest *retests;
	size_t retest_count;
};

/* False if memory ran out. Either way, @found is for rs_rack_faults_free(). */
bool rs_find_rack_faults(const struct rs_rack *rack, struct rs_rack_faults *found);
void rs_rack_faults_free(struct rs_rack_faults *found);
