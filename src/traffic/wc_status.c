#include "traffic/wc_status.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "endpoint_private.h"

#define STATUS(name, meaning, check) [IBV_WC_##name] = { #name, meaning, check }

#define SEE_KERNEL_LOG "check that the port is still up (rdma link), and see the kernel log (dmesg)"
#define SEE_REMOTE_END "see the remote program's output and its host's kernel log (dmesg)"
/* Reliable Datagram is in the InfiniBand specification, but libibverbs has no such QP. */
#define NOT_RD                                                                                     \
	"only Reliable Datagram QPs should report this, so suspect the driver: see the kernel "    \
	"log (dmesg)"

static const struct rs_status_help statuses[] = {
	STATUS(SUCCESS, "the work request succeeded", "look for another message about the failure"),
	STATUS(LOC_LEN_ERR,
	       "a message was longer than the receive buffer, or than the port can send",
	       "give both ends the same size (-s); over UD, keep it within the MTU"),
	STATUS(LOC_QP_OP_ERR, "this NIC found the work request malformed, or wrong for its QP",
	       "try without inline data and other options, and check that libibverbs matches the "
	       "driver"),
	STATUS(LOC_EEC_OP_ERR, "an end-to-end context at this end is inconsistent", NOT_RD),
	STATUS(LOC_PROT_ERR, "this NIC could not use the local buffer: a bad key, range or mapping",
	       "look for IOMMU faults in the kernel log (dmesg); with GPU memory, try host memory, "
	       "then check ACS and the peer-memory or dma-buf driver"),
	STATUS(WR_FLUSH_ERR,
	       "the QP was already in the error state, so this is a result and not the cause",
	       "look for an earlier status at either end, a peer that quit, or a port that went "
	       "down (rdma link)"),
	STATUS(MW_BIND_ERR, "a memory window could not be bound, or a region registered",
	       "check the region's access rights, and see the kernel log (dmesg)"),
	STATUS(BAD_RESP_ERR, "the remote end sent a reply of a kind that was not expected",
	       "check that both ends use the same transport and MTU, and that no other host has "
	       "the remote end's address"),
	STATUS(LOC_ACCESS_ERR,
	       "an incoming WRITE with immediate data broke the protection of a local buffer",
	       "give both ends the same size (-s) and operation"),
	STATUS(REM_INV_REQ_ERR,
	       "the remote NIC rejected the request: an operation that it does not allow, a "
	       "message "
	       "too long for its buffer, or another MTU",
	       "give both ends the same operation, size (-s) and MTU (-m); for READ, allow fewer "
	       "outstanding reads"),
	STATUS(REM_ACCESS_ERR,
	       "the remote NIC refused access to its memory: the key, the address range or the "
	       "permission is wrong. The path works, since the refusal came back",
	       "check that the remote program was still running, with a buffer for this size; "
	       "then " SEE_REMOTE_END),
	STATUS(REM_OP_ERR, "the request was valid, but the remote NIC could not carry it out",
	       SEE_REMOTE_END
	       "; with GPU memory there, try host memory, then check ACS and the IOMMU"),
	STATUS(RETRY_EXC_ERR,
	       "the remote end did not answer, however often the packet was sent again",
	       "check that the remote program still runs, and the link and route between the two "
	       "GIDs "
	       "(-x; on InfiniBand, the LIDs); try a smaller -m for a path with a small MTU, or "
	       "raise -u on a slow or lossy one"),
	STATUS(RNR_RETRY_EXC_ERR, "the remote end had no receive buffer posted, on every retry",
	       "check that the receiver runs and keeps up: post more receives there, or send more "
	       "slowly"),
	STATUS(LOC_RDD_VIOL_ERR, "the QP and its end-to-end context are in different domains",
	       NOT_RD),
	STATUS(REM_INV_RD_REQ_ERR, "the remote end rejected a Reliable Datagram request",
	       "on EFA, check that the remote QP still exists; elsewhere, " SEE_REMOTE_END),
	STATUS(REM_ABORT_ERR, "the remote end abandoned the operation", SEE_REMOTE_END),
	STATUS(INV_EECN_ERR, "the number of an end-to-end context is not valid", NOT_RD),
	STATUS(INV_EEC_STATE_ERR, "an end-to-end context is in the wrong state", NOT_RD),
	STATUS(FATAL_ERR, "this NIC had a fatal error",
	       "see the kernel log (dmesg) and devlink health for a firmware or PCIe fault"),
	STATUS(RESP_TIMEOUT_ERR, "no response came in time",
	       "check that the remote program still runs, and that both ports are up (rdma link)"),
	STATUS(GENERAL_ERR, "the NIC reported an error that has no status of its own",
	       SEE_KERNEL_LOG),
	STATUS(TM_ERR, "tag matching failed in the NIC",
	       "turn off the offload of tag matching, and see the kernel log (dmesg)"),
	STATUS(TM_RNDV_INCOMPLETE, "the NIC matched a tag, but left the transfer to software",
	       "check that the receive buffer is as long as the message"),
};

const struct rs_status_help *rs_explain_status(long status)
{
	static const struct rs_status_help unknown = { "unknown", "verbs defines no such status",
						       SEE_KERNEL_LOG };

	return status >= 0 && status < (long)RS_COUNT_OF(statuses) ? &statuses[status] : &unknown;
}

int rs_completion_failed(const struct rs_endpoint *endpoint, const struct ibv_wc *done,
			 struct rs_error *err)
{
	const struct rs_status_help *help = rs_explain_status(done->status);
	const char *what =
		done->wr_id >> RS_ID_COUNT_SHIFT ? rs_op_verb(endpoint->flow.op) : "test message";

	if (done->wr_id & RS_RECEIVE_ID)
		what = "receive";
	return rs_fail(err, EIO, help->check,
		       "a %s on %s failed: %s (status %d, vendor code 0x%x): %s", what,
		       endpoint->name, ibv_wc_status_str(done->status), done->status,
		       done->vendor_err, help->meaning);
}

int rs_post_failed(const struct rs_endpoint *endpoint, int code, struct rs_error *err)
{
	/* Some providers give -1, and set errno. */
	code = code > 0 ? code : EIO;
	return rs_fail(err, code, SEE_KERNEL_LOG, "cannot post a %s on %s: %s",
		       rs_op_verb(endpoint->flow.op), endpoint->name, strerror(code));
}
