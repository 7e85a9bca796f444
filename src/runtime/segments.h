// Which addresses show the record's file. It is mapped a segment at a time. Pages that are finished
// with are unmapped when their segment has been left, so that a trace takes neither memory nor
// address space as it grows. The caller holds the lock.
#pragma once

#include "record/page.h"

enum { SEGMENT_BYTES = 2 << 20 };

// Goes on in a new mapping. Of the last one, nothing from `unused` on was used.
void segments_move_to(char *segment, const char *unused);
// Nothing will touch this address again.
void segments_let_go(const void *page);
// In the child of a fork. What still points into the parent's record then does no harm.
void segments_leave_all(void);
