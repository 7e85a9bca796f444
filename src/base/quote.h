// Words in the commands that assay shows to the user.
#pragma once

// The word as a shell must be given it, as a new string that is safe to print.
char *quote_for_shell(const char *word);
