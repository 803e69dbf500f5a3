/*
 * The folder of `fleet --pattern all-pairs`. Its run.json is a fleet's, with the "pattern"
 * "all-pairs": "ranks" has each rank's "host", "state" and, if it was lost, "lost". It also has
 * "settings": "round_s", "rounds" (those planned), "all_rounds" (those that all pairs would take),
 * "cross_rail", and "expect_link_gbps" (null if none was given).
 *
 * pairs.csv gains a row for each direction of a pair, as it ends. An empty cell is unknown.
 *
 *   round          From 1. Each retest is a round of its own, after the others.
 *   retest         1 if no other flow ran meanwhile, else 0.
 *   from_rank, to_rank
 *   state          "done"; "failed" if the flow could not start or broke off; "lost" if either rank
 *                  was lost meanwhile. A pair with a rank that was lost earlier has no row.
 *   start_s        Since the fleet's start_utc.
 *   mean_gbps, baseline_gbps, expected_gbps, cause
 *                  As in a run's report. expected_gbps is the slower link's ceiling, or --rate.
 *   link_errors    Of the sender's port, in either direction.
 *   loss           Of this flow: the highest of its counters of lost packets, at either end.
 *   folder         A retest's run folder, such as "rank-5-round-64". No other flow keeps one.
 *   detail         The error of a flow that failed, or a retest's sentence on its cause.
 *
 * ports.json has "ports", one for each rank in order, and "unused_ports": the "host", "device" and
 * "port" of each active port that -d asked for and no rank took. In "ports", all but "rank" are
 * left out where they are unknown, as for a rank that never joined.
 *
 *   rank, host, device, port
 *   rail           From 0. Ports of one rail are paired with each other.
 *   inventory      The keys of a host in a run's run.json (driver, firmware, model, psid,
 *                  link_gbps, pcie_*...), and those of a port in doctor's JSON (mtu_bytes, qos...).
 *   qos_as_rank    An earlier rank with the same QoS settings; "qos" then has only "netdev".
 *   findings       Doctor's, for this port and its host: "id", "severity", "text" and "fix".
 *   counters       Each counter of link errors or loss that was read at this port, with its rise
 *                  over the flows that the port sent.
 */
#pragma once

#define RS_ALL_PAIRS_NAME "all-pairs"
#define RS_PORTS_FILE "ports.json"
#define RS_PAIRS_FILE "pairs.csv"
#define RS_PAIRS_HEADER                                                                            \
	"round,retest,from_rank,to_rank,state,start_s,mean_gbps,baseline_gbps,expected_gbps,"      \
	"cause,link_errors,loss,folder,detail"
