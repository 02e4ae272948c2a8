/* A duty cycle runs other sources for a part of the time, and estimates the rest. */
#pragma once

#include "session/source.h"

/* Reads "ON/PERIOD" or "off". */
gboolean es_duty_parse(const char *text, EsDuty *duty, GError **error);

/* Makes the plan follow the duty cycle of its configuration, if there is one. All the plans of a
 * capture that have a duty cycle must have the same one. */
void es_duty_apply(EsPlan *plan);
