#include "analysis/sums.h"

void sums_deinit(struct sums *sums)
{
    numbering_deinit(&sums->keys);
    free(sums->rows.items);
    *sums = (struct sums){0};
}

void sums_add(struct sums *sums, int64_t key, double time_s)
{
    size_t n = numbering_add(&sums->keys, &key, sizeof key);
    struct sum *sum = n >= sums->rows.count ? VECTOR_ADD(&sums->rows) : &sums->rows.items[n];
    sum->key = key;
    sum->time_s += time_s;
    sums->time_s += time_s;
}

double sums_of(const struct sums *sums, int64_t key)
{
    size_t n = numbering_find(&sums->keys, &key, sizeof key);
    return n < sums->rows.count ? sums->rows.items[n].time_s : 0;
}

struct sum sums_top(const struct sums *sums)
{
    struct sum top = {0};
    VECTOR_EACH (sum, &sums->rows)
        if (sum == sums->rows.items || sum->time_s > top.time_s)
            top = *sum;
    return top;
}

struct number_set sums_ranks(const struct sums *sums, double least_share)
{
    struct number_set ranks = {0};
    double least_s = least_share * sums_top(sums).time_s;
    VECTOR_EACH (sum, &sums->rows)
        if (sum->time_s >= least_s)
            number_set_add(&ranks, (int)sum->key);
    return ranks;
}

static int longest_first(const void *left, const void *right)
{
    const struct sum *a = left, *b = right;
    int order = COMPARE(b->time_s, a->time_s);
    return order ? order : COMPARE(a->key, b->key);
}

void sums_sort(struct sums *sums)
{
    VECTOR_SORT(&sums->rows, longest_first);
}
