#include "analysis/detail.h"

#include "analysis/names.h"

size_t detail_count(const struct profile *profile)
{
    size_t count = 0;
    VECTOR_EACH (rank, &profile->ranks)
        count += !rank->is_brief;
    return count;
}

struct number_set detail_ranks(const struct profile *profile, bool has_paths)
{
    struct number_set set = {0};
    VECTOR_EACH (rank, &profile->ranks)
        if (rank->is_brief != has_paths)
            number_set_add(&set, rank->number);
    return set;
}

char *detail_name(const struct profile *profile)
{
    AUTO_NUMBER_SET struct number_set ranks = detail_ranks(profile, true);
    size_t count = number_set_count(&ranks);
    return count && count < profile->ranks.count ? name_of_ranks(&ranks) : NULL;
}

void detail_name_in_title(const struct profile *profile, struct section *section,
                          struct document *document)
{
    AUTO_FREE char *ranks = detail_name(profile);
    if (ranks)
        section->form.title = document_format(document, "%s of %s", section->form.title, ranks);
}
