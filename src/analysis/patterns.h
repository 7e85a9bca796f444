// The ways in which a trace finds one rank or thread waiting for another, in words.
#pragma once

// Who waits for whom.
enum parties { AMONG_RANKS, WITHIN_TEAM, FOR_LOCK, PARTIES_COUNT };

struct wait_pattern {
    const char *key; // In the run file and in JSON.
    const char *title;
    enum parties parties;
    const char *meaning; // Whole sentences, as is the next.
    const char *remedy;  // What may help, beside doing away with the cause.
};

// NULL if there is no such key.
const struct wait_pattern *wait_pattern_of(const char *key);
