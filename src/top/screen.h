#pragma once

#include "top/model.h"

void es_top_draw(const EsTop *top);
