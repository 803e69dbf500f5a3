/* Something that happened on a host: a change of QoS, an event of the NIC, or a server's notice. */
#pragma once

#include <stdint.h>

struct rs_host_event {
	int64_t time_ns; /* By rs_now_ns(). */
	char text[320];	 /* "rate limit of class 3: none to 50 Gb/s" */
};
