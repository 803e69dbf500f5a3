#ifndef RS_SOURCES_NETLINK_REQUEST_H
#define RS_SOURCES_NETLINK_REQUEST_H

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

#endif
