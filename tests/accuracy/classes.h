/* The classes' planting functions, by file, and the steps that they share. */
#pragma once

#include "trial.h"

#define FOLDER_SHARE 0.3

/* steps.c */
enum cause draw_cause(struct trial *trial, bool periodic);
/* A scene whose level is no shortfall. @causes has a bit for each that will be planted in it. */
void draw_sound_scene(struct trial *trial, unsigned causes, double folder_share);
void add_background(struct trial *trial);
/* What may go with a rate that stays down, or nothing. */
uint64_t draw_lasting_traces(struct trial *trial);
/* Gives the scheduled dips their depths, and takes the answer from them. */
bool shape_dips(struct trial *trial);
/* Fills the columns other than the rate, and completes the answer. */
bool record(struct trial *trial);
bool finish_flat(struct trial *trial, enum cause cause);
bool finish_dips(struct trial *trial, double most_intruders_a_beat);

/* classes_rate.c */
bool plant_event(struct trial *trial, enum cause unused);
bool plant_level_change(struct trial *trial, enum cause unused);
bool plant_oscillation(struct trial *trial, enum cause unused);
bool plant_dense_loss(struct trial *trial, enum cause unused);
bool plant_few_rows(struct trial *trial, enum cause unused);
bool plant_failed_run(struct trial *trial, enum cause unused);

/* classes_periods.c */
bool plant_dip_groups(struct trial *trial, enum cause unused);
bool plant_two_rhythms(struct trial *trial, enum cause unused);
bool plant_drift(struct trial *trial, enum cause unused);

/* classes_queue.c */
bool plant_queue(struct trial *trial, enum cause unused);
bool plant_queue_decoy(struct trial *trial, enum cause unused);
bool plant_wandering_rtt(struct trial *trial, enum cause unused);

/* classes_counters.c */
bool plant_steady_trouble(struct trial *trial, enum cause unused);
bool plant_cnp_trickle(struct trial *trial, enum cause unused);
bool plant_hidden_loss(struct trial *trial, enum cause unused);
bool plant_other_priority(struct trial *trial, enum cause unused);
bool plant_slow_pauses(struct trial *trial, enum cause unused);
bool plant_wrong_direction(struct trial *trial, enum cause unused);
bool plant_held_samplers(struct trial *trial, enum cause unused);
