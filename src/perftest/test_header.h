/* What perftest says about a test above its table. */
#pragma once

/* Every header has it once. */
#define RS_TRANSPORT_KEY "Connection type"

enum { RS_FACT_BYTES = 64 };

enum rs_perftest_fact {
	RS_FACT_TITLE,
	RS_FACT_DEVICE,
	RS_FACT_TRANSPORT,
	RS_FACT_QPS,
	RS_FACT_MTU,
	RS_FACT_LINK_TYPE,
	RS_FACT_COUNT,
};

/* Each returns where it stopped, or NULL if @at does not start what it reads. */

/* Gives "RDMA_Write BW Test" however it was spelt. @title comes in empty. */
const char *rs_perftest_read_title(const char *at, char title[RS_FACT_BYTES]);
const char *rs_perftest_read_fact(const char *at, char facts[RS_FACT_COUNT][RS_FACT_BYTES]);

/* Of the QPs or the MTU; 0 if @fact is not a number. */
double rs_perftest_fact_number(const char *fact);
