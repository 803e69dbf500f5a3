/* One netlink request, and its reply. */
#pragma once

#include <netlink/msg.h>
#include <netlink/netlink.h>

/* Takes over @request, which is NULL if it could not be built. Negative: libnl's error. */
static inline int rs_netlink_exchange(struct nl_sock *socket, struct nl_msg *request,
				      nl_recvmsg_msg_cb_t on_reply, void *context)
{
	int ret = nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, context);

	if (ret >= 0)
		ret = request ? nl_send_auto(socket, request) : -NLE_NOMEM;
	nlmsg_free(request);
	return ret < 0 ? ret : nl_recvmsgs_default(socket);
}

/* The same on a new rtnetlink socket. If not NULL, @on_error gets the kernel's own error. */
static inline int rs_rtnetlink_exchange(struct nl_msg *request, nl_recvmsg_msg_cb_t on_reply,
					nl_recvmsg_err_cb_t on_error, void *context)
{
	struct nl_sock *socket = nl_socket_alloc();
	int ret = socket ? nl_connect(socket, NETLINK_ROUTE) : -NLE_NOMEM;

	if (ret >= 0) {
		/* The request gets exactly one answer then: its reply, or an error. */
		nl_socket_disable_auto_ack(socket);
		if (on_error)
			nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, on_error, context);
		ret = rs_netlink_exchange(socket, request, on_reply, context);
	} else {
		nlmsg_free(request);
	}
	nl_socket_free(socket);
	return ret;
}
