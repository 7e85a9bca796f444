// arch_task_stubs is a row of functions. Each jumps to gomp_run_task, with its own number as the
// second argument. Assembly includes this too.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define STUB_COUNT 2048
#define STUB_BYTES 16
// NOLINTEND(modernize-macro-to-enum)
