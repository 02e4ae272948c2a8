#pragma once

#include "cli/verb.h"

void es_print_help(FILE *out);
void es_print_verb_help(const EsVerb *verb, const EsOptions *options, FILE *out);
