// The strings of the record, each stored once.
#pragma once

#include <stdint.h>

// The text's id, or 0 if it could not be stored. A text that is too long is cut.
uint32_t texts_add(const char *text);

// How many texts there are.
uint32_t texts_count(void);
void texts_forget(void);
