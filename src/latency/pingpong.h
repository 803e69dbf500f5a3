/*
 * One end of the exchange of pings, with no clock or device of its own. Each end answers every
 * ping, and the ends take turns to start pings. The answer to a turn's last ping is the first
 * ping of the other's turn, so that some ping is being timed at every moment.
 *
 * A READ is answered by the other end's NIC, so there the turn passes in a message of its own.
 */
#pragma once

#include "flow/flow.h"
#include "slice_ring.h"

/* A message's word: these flags, and a ping's number. It is never 0. */
#define RS_PING_ASKS (UINT32_C(1) << 31)
#define RS_PING_ANSWERS (UINT32_C(1) << 30)
#define RS_PING_OFFERS_TURN (UINT32_C(1) << 29)
#define RS_PING_NUMBER (RS_PING_OFFERS_TURN - 1)
/* Without a ping, RS_PING_OFFERS_TURN says that its sender has finished. This wants the turn back.
 */
#define RS_PING_LENDS_TURN (RS_PING_OFFERS_TURN | 1)

/* Zero it, and then set the first group of fields. */
struct rs_pingpong {
	struct rs_ping_plan plan;
	enum rs_op op;
	bool leads, lossy; /* The client takes the first turn. */
	struct rs_slice_ring slice_ring;
	atomic_bool ending; /* Set by any thread: start no more pings. */

	bool begun, has_turn, waiting, done_reported;
	uint32_t asked, remote_asked; /* The numbers of each end's latest ping. */
	uint32_t heard;		      /* With WRITE: the highest number that has arrived. */
	int64_t warm_up_pings, measured_pings;
	int64_t origin_ns, now_ns, next_row_ns, turn_ends_ns, warm_up_ends_ns;
	/* These two leave out most of our own stalls, which say nothing about the other end. */
	int64_t waited_ns, silent_ns;

	/* The latest step, for rs_pingpong_record(). */
	struct rs_ping_step {
		uint32_t in, out;
		int64_t gap_ns;
		bool answered, lost;
	} step;
	struct rs_span ping;	    /* Our ping in flight; its end_ns is still its start. */
	struct rs_span longest_gap; /* The longest gap since the last arrival. */
	struct rs_span hold; /* The same for the ping just answered, until that answer has left. */
	bool holding;
};

/*
 * After each poll. @word is what arrived, or 0. Returns the word to send, or 0. With WRITE both are
 * one byte. With READ a word that asks stands for the READ, and its completion is the answer.
 */
uint32_t rs_pingpong_step(struct rs_pingpong *pingpong, int64_t now_ns, uint32_t word);
/* Updates the statistics. Call it after each step's send is posted, outside the timed path. */
void rs_pingpong_record(struct rs_pingpong *pingpong);
/* After the last step: gives the slice that was still open. False if there was no step. */
bool rs_pingpong_close(struct rs_pingpong *pingpong, struct rs_slice *slice);
