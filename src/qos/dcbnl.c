/* The kernel's DCB interface. Reading it takes no privilege. */
#include <linux/dcbnl.h>
#include <netlink/attr.h>
#include <netlink/msg.h>

#include "readers.h"
#include "sources/netlink_request.h"

static int64_t up_to(uint64_t value, int64_t max)
{
	return value <= (uint64_t)max ? (int64_t)value : RS_UNKNOWN;
}

/* A copy, because payloads are aligned to four bytes only. False if the driver lacks @type. */
static bool copy_out(const struct nlattr *ieee, int type, void *out, int size)
{
	const struct nlattr *found = nla_find(nla_data(ieee), nla_len(ieee), type);

	return nla_memcpy(out, found, size) == size;
}

static void take_ets(const struct nlattr *ieee, struct rs_qos *qos)
{
	struct ieee_ets ets;

	if (!copy_out(ieee, DCB_ATTR_IEEE_ETS, &ets, sizeof(ets)))
		return;
	for (int i = 0; i < RS_CLASSES; i++) {
		qos->priority_class[i] = up_to(ets.prio_tc[i], RS_CLASSES - 1);
		qos->ets_percent[i] = up_to(ets.tc_tx_bw[i], 100);
		qos->tsa[i] = ets.tc_tsa[i] == IEEE_8021QAZ_TSA_VENDOR
				      ? RS_TSA_VENDOR
				      : up_to(ets.tc_tsa[i], RS_TSA_ETS);
	}
}

static void take_pfc(const struct nlattr *ieee, struct rs_qos *qos)
{
	struct ieee_pfc pfc;

	if (!copy_out(ieee, DCB_ATTR_IEEE_PFC, &pfc, sizeof(pfc)))
		return;
	qos->pfc = pfc.pfc_en;
	qos->pfc_delay = pfc.delay;
}

static void take_maxrate(const struct nlattr *ieee, struct rs_qos *qos)
{
	struct ieee_maxrate maxrate;

	if (!copy_out(ieee, DCB_ATTR_IEEE_MAXRATE, &maxrate, sizeof(maxrate)))
		return;
	for (int i = 0; i < RS_CLASSES; i++)
		qos->maxrate_kbps[i] = up_to(maxrate.tc_maxrate[i], RS_MAX_KBPS);
}

static void take_buffers(const struct nlattr *ieee, struct rs_qos *qos)
{
	struct dcbnl_buffer buffers;

	if (!copy_out(ieee, DCB_ATTR_DCB_BUFFER, &buffers, sizeof(buffers)))
		return;
	for (int i = 0; i < RS_BUFFERS; i++) {
		qos->priority_buffer[i] = up_to(buffers.prio2buffer[i], RS_BUFFERS - 1);
		qos->buffer_bytes[i] = buffers.buffer_size[i];
	}
	qos->total_buffer_bytes = buffers.total_size;
}

/* RoCE drivers have no attribute for trust: the first entry for a DSCP switches it. */
static void take_dscp_map(const struct nlattr *ieee, struct rs_qos *qos)
{
	struct nlattr *table = nla_find(nla_data(ieee), nla_len(ieee), DCB_ATTR_IEEE_APP_TABLE);
	struct nlattr *entry;
	struct dcb_app app;
	int rest;

	if (!table)
		return;
	qos->trust = RS_TRUST_PCP;
	nla_for_each_nested(entry, table, rest) {
		if (nla_memcpy(&app, entry, sizeof(app)) != sizeof(app) ||
		    app.selector != IEEE_8021QAZ_APP_SEL_DSCP || app.protocol >= RS_DSCPS ||
		    app.priority >= RS_PRIORITIES)
			continue;
		qos->trust = RS_TRUST_DSCP;
		/* Of several entries for one DSCP, drivers take the highest. */
		if (app.priority > qos->dscp_priority[app.protocol])
			qos->dscp_priority[app.protocol] = app.priority;
	}
}

static int on_reply(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct nlattr *ieee = nlmsg_find_attr(header, sizeof(struct dcbmsg), DCB_ATTR_IEEE);
	struct nlattr *dcbx = nlmsg_find_attr(header, sizeof(struct dcbmsg), DCB_ATTR_DCBX);
	struct rs_qos *qos = context;

	if (dcbx)
		qos->dcbx = nla_get_u8(dcbx) & DCB_CAP_DCBX_HOST ? RS_DCBX_HOST : RS_DCBX_FIRMWARE;
	if (ieee) {
		take_ets(ieee, qos);
		take_pfc(ieee, qos);
		take_maxrate(ieee, qos);
		take_buffers(ieee, qos);
		take_dscp_map(ieee, qos);
	}
	return NL_OK;
}

int rs_dcbnl_read(struct rs_qos *qos)
{
	struct dcbmsg header = { .dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET };
	struct nl_msg *request = nlmsg_alloc_simple(RTM_GETDCB, 0);

	if (request && !nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO) &&
	    !nla_put_string(request, DCB_ATTR_IFNAME, qos->netdev))
		return rs_rtnetlink_exchange(request, on_reply, NULL, qos);
	nlmsg_free(request);
	return -NLE_NOMEM;
}

struct nl_sock *rs_dcbnl_subscribe(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	if (socket && nl_connect(socket, NETLINK_ROUTE) == 0 &&
	    nl_socket_add_membership(socket, RTNLGRP_DCB) == 0 &&
	    nl_socket_set_nonblocking(socket) == 0) {
		nl_socket_disable_seq_check(socket);
		return socket;
	}
	nl_socket_free(socket);
	return NULL;
}
