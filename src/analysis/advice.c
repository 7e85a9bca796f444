#include "analysis/advice.h"

#include "analysis/pace.h"

void advice_give(const struct profile *profile, struct document *document, struct advice advice)
{
    if (!pace_is_worth(profile, advice.gain_s))
        return;
    document_add_finding(
        document, (struct finding){
                      .severity = SEVERITY_ADVICE,
                      .kind = advice.kind,
                      .message = document_format(document, "%s %s", advice.evidence, advice.change),
                      .ranks = advice.ranks,
                      .stack = advice.stack,
                      .gain_s = fmin(advice.gain_s, profile->wall_s),
                      .gain_is_bound = advice.gain_is_bound,
                  });
}
