#!/usr/bin/env bash
# Our rates against a shaper's and against perftest's, on Soft-RoCE. Use an otherwise idle machine.
IDLE=true TOPICS='rate probe watch ab flows sweep latency fleet' exec "$(dirname "$0")/../testbed/checks.sh"
