/* Asks the kernel which route a packet would take, as `ip route get` does. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

struct rs_ip_route {
	bool answered; /* False if the kernel could not be asked. */
	unsigned type; /* RTN_UNICAST, RTN_LOCAL, ...; 0 if there is no route. */
	unsigned netdev_index;
	struct in6_addr gateway; /* All zeros for none. */
};

struct rs_route_query {
	struct in6_addr from, to; /* IPv4 is mapped. */
	unsigned netdev_index;	  /* 0 for any. */
	/* Without it, IPv4 takes whatever has no route to be on that interface's link. */
	bool listed_only;
};

struct rs_ip_route rs_route_get(struct rs_route_query query);
