/* The device's asynchronous events: faults that no completion reports. */
#include <poll.h>
#include <stdio.h>

#include "base/text.h"
#include "endpoint_private.h"

enum subject { NOT_RECORDED, OF_DEVICE, OF_PORT, OF_QP };

/* Those left out are routine, or are about objects that we do not use. */
static const struct {
	enum subject subject;
	const char *meaning;
} events[] = {
	[IBV_EVENT_CQ_ERR] = { OF_DEVICE, "a completion queue overran or failed" },
	[IBV_EVENT_QP_FATAL] = { OF_QP, "had a fatal error" },
	[IBV_EVENT_QP_REQ_ERR] = { OF_QP, "failed on an invalid request from the other end" },
	[IBV_EVENT_QP_ACCESS_ERR] = { OF_QP,
				      "failed on a request with a wrong key, range or permission" },
	[IBV_EVENT_DEVICE_FATAL] = { OF_DEVICE, "the device had a fatal error, or was reset" },
	[IBV_EVENT_PORT_ACTIVE] = { OF_PORT, "the port became active" },
	[IBV_EVENT_PORT_ERR] = { OF_PORT, "the port lost its link" },
	[IBV_EVENT_LID_CHANGE] = { OF_PORT, "the port's LID changed" },
	[IBV_EVENT_PKEY_CHANGE] = { OF_PORT, "the port's P_Key table changed" },
	[IBV_EVENT_SM_CHANGE] = { OF_PORT, "the subnet manager changed" },
	[IBV_EVENT_CLIENT_REREGISTER] = { OF_PORT, "the subnet manager asked to register again" },
	[IBV_EVENT_GID_CHANGE] = { OF_PORT, "the port's GID table changed" },
};

/* False if it is not recorded. */
static bool describe(const struct rs_endpoint *endpoint, const struct ibv_async_event *event,
		     struct rs_nic_event *out)
{
	size_t type = event->event_type, index = 0;
	enum subject subject = type < RS_COUNT_OF(events) ? events[type].subject : NOT_RECORDED;

	if (subject == NOT_RECORDED ||
	    (subject == OF_PORT && event->element.port_num != endpoint->port))
		return false;
	snprintf(out->text, sizeof(out->text), "%s: ", endpoint->name);
	if (subject == OF_QP) {
		while (index + 1 < endpoint->qp_count &&
		       endpoint->qps[index].verbs != event->element.qp)
			index++;
		if (index == (size_t)endpoint->flow.qps)
			rs_append(out->text, sizeof(out->text), "the probe's QP ");
		else
			rs_append(out->text, sizeof(out->text), "QP %zu ", index);
	}
	rs_append(out->text, sizeof(out->text), "%s", events[type].meaning);
	return true;
}

bool rs_endpoint_next_event(struct rs_endpoint *endpoint, struct rs_nic_event *out)
{
	struct pollfd waiting = { .fd = endpoint->context->async_fd, .events = POLLIN };
	struct ibv_async_event event;
	bool found = false;

	while (!found && poll(&waiting, 1, 0) > 0 &&
	       !ibv_get_async_event(endpoint->context, &event)) {
		found = describe(endpoint, &event, out);
		/* Destroying a QP or a CQ waits for this. */
		ibv_ack_async_event(&event);
	}
	return found;
}
