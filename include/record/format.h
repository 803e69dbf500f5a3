/* The names in a run folder. docs/formats.md describes each file. */
#pragma once

#define RS_RUN_FILE "run.json"
#define RS_SERIES_FILE "series.csv"
#define RS_READINGS_FILE "readings.csv"
#define RS_EVENTS_FILE "events.csv"
#define RS_QPS_FILE "qps.csv"
#define RS_DIPS_FILE "dips.csv"
#define RS_EVERY_FILE "every.csv"
#define RS_REPORT_FILE "report.json"
#define RS_REPORT_TEXT_FILE "report.txt"
#define RS_DASHBOARD_STEM "dashboard"

#define RS_AB_KIND "ab"

#define RS_SIMULATED_FLAG "simulated"
#define RS_QOS_EVENT "qos-changed"
#define RS_NIC_EVENT "nic-event"
#define RS_OUTAGE_EVENT "outage"
#define RS_RESUMED_EVENT "resumed"
#define RS_CLOCK_EVENT "clock-step"
#define RS_SIZE_EVENT "size-limit"

/* A port is busy if its others_percent is above this. */
#define RS_BUSY_PERCENT 1.0
