/* The terms of this program, and in the static file those of every library in it. */
#pragma once

void es_print_licenses(void);
