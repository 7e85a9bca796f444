// Stopping and starting the recording of the whole process, from any thread. Neither nests.
#pragma once

void pauses_begin(void);
void pauses_end(void);
