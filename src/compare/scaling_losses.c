// The call paths that stop scaling, by the wall time that they lose at the largest size.
#include "analysis/names.h"
#include "base/units.h"
#include "compare/scaling.h"

static const double least_share = 0.005; // Of the wall time at the largest size.
static const double most_scaling_share = 0.25, main_share = 0.7, clear_growth = 1.3;

static const struct form losses_form = {
    .key = "call_paths",
    .chapter = "Call paths",
    .title = "Call paths that stop scaling",
    .caption = "Wall time at the smallest and the largest size, and what is lost there against "
               "ideal scaling. Waiting that other work explains is left out.",
    .columns =
        COLUMNS({"name", NULL, UNIT_FUNCTION, 0}, {"stack", NULL, UNIT_STACK, 0},
                {NULL, "Call path", UNIT_SITE, 0}, {"smallest_s", "Smallest", UNIT_SECONDS, 0},
                {"largest_s", "Largest", UNIT_SECONDS, 0}, {"lost_s", "Lost", UNIT_SECONDS, 0},
                {"cause", "Cause", UNIT_TEXT, 0}),
};

struct loss {
    uint32_t node;
    uint32_t leaf; // The node under it that loses most.
    double leaf_s;
    double smallest_s;
    double largest_s;
    double even_s;
    double lost_s;
    const char *cause;
};

struct losses {
    const struct named_tree *tree;
    const struct size *smallest, *largest;
    double ideal; // The factor on the smallest size's time.
    VECTOR(struct loss) all;
};

static double lost_at(const struct losses *losses, size_t node)
{
    return losses->largest->walls[node].work_s -
           losses->ideal * losses->smallest->walls[node].work_s;
}

// The node's time at the smallest size if it scales, and else 0.
static double scaling_s(const struct losses *losses, size_t node)
{
    double smallest_s = losses->smallest->walls[node].work_s;
    double bound = losses->ideal < 1 ? (1 + losses->ideal) / 2 : clear_growth;
    return losses->largest->walls[node].work_s < bound * smallest_s ? smallest_s : 0;
}

static double smallest_at(const struct losses *losses, size_t node)
{
    return losses->smallest->walls[node].work_s;
}

static double *sum_under(const struct losses *losses, double (*of)(const struct losses *, size_t))
{
    AUTO_FREE double *own = memory_zeroed(losses->tree->nodes.count, sizeof *own);
    for (size_t i = 0; i < losses->tree->nodes.count; i++)
        own[i] = of(losses, i);
    return named_tree_sum_callees(losses->tree, own);
}

// A function under which nothing scales answers for all its callees, unless one of them holds most
// of the loss. A callee that scales elsewhere is only a helper, and does not take the blame.
static uint32_t *find_owners(const struct losses *losses)
{
    const struct named_tree *tree = losses->tree;
    AUTO_FREE double *lost_s = sum_under(losses, lost_at);
    AUTO_FREE double *good_s = sum_under(losses, scaling_s);
    AUTO_FREE double *all_s = sum_under(losses, smallest_at);
    AUTO_FREE double *name_good_s = memory_zeroed(tree->names.keys.count, sizeof *name_good_s);
    AUTO_FREE bool *defers = memory_zeroed(tree->nodes.count, sizeof *defers);
    for (size_t i = 1; i < tree->nodes.count; i++)
        name_good_s[tree->nodes.items[i].name] += good_s[i];
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct named_node *node = &tree->nodes.items[i];
        defers[node->parent] |= node->is_own && lost_s[i] > main_share * lost_s[node->parent] &&
                                name_good_s[node->name] - good_s[i] < lost_s[i] / 2;
    }
    uint32_t *owners = memory_zeroed(tree->nodes.count, sizeof *owners);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct named_node *node = &tree->nodes.items[i];
        bool answers = node->is_own && node->depth > 1 && !defers[i] && lost_s[i] > 0 &&
                       good_s[i] <= most_scaling_share * all_s[i];
        owners[i] = owners[node->parent] ? owners[node->parent] : answers ? i : 0;
    }
    return owners;
}

static const char *cause_of(const struct losses *losses, const struct loss *loss)
{
    double growth = size_of(losses->largest) / size_of(losses->smallest);
    bool is_uneven = loss->largest_s - loss->even_s > loss->lost_s / 2;
    if (is_uneven)
        return loss->largest_s > 0.9 * growth * loss->even_s ? "serial" : "imbalance";
    if (loss->largest_s > clear_growth * loss->smallest_s)
        return "grows";
    bool is_flat = loss->largest_s > loss->smallest_s * (1 + losses->ideal) / 2;
    return is_flat && losses->ideal < 1 ? "repeated" : "slower";
}

static void find_work(struct losses *losses, double least_s)
{
    size_t count = losses->tree->nodes.count;
    AUTO_FREE uint32_t *owners = find_owners(losses);
    AUTO_FREE struct loss *sums = memory_zeroed(count, sizeof *sums);
    for (uint32_t i = 1; i < count; i++) {
        struct loss *sum = &sums[owners[i] ? owners[i] : i];
        sum->node = sum - sums;
        sum->smallest_s += losses->smallest->walls[i].work_s;
        sum->largest_s += losses->largest->walls[i].work_s;
        sum->even_s += losses->largest->walls[i].even_s;
        sum->lost_s += lost_at(losses, i);
        sum->leaf = lost_at(losses, i) > sum->leaf_s ? i : sum->leaf;
        sum->leaf_s = fmax(sum->leaf_s, lost_at(losses, i));
    }
    size_t unsampled = named_tree_find_unsampled(losses->tree);
    for (struct loss *sum = sums; sum < sums + count; sum++) {
        sum->cause = cause_of(losses, sum);
        if (sum->lost_s > least_s && losses->tree->nodes.items[sum->node].name != unsampled)
            *VECTOR_ADD(&losses->all) = *sum;
    }
}

static void find_waits(struct losses *losses, double least_s)
{
    bool is_crowded = losses->smallest->is_crowded || losses->largest->is_crowded;
    for (uint32_t i = 1; i < losses->tree->nodes.count; i++) {
        const struct wall *first = &losses->smallest->walls[i], *last = &losses->largest->walls[i];
        struct loss loss = {i, i, .smallest_s = is_crowded ? first->moved_s : first->wait_s,
                            .largest_s = is_crowded ? last->moved_s : last->wait_s,
                            .cause = last->is_mpi ? "communication" : "waiting"};
        loss.lost_s = loss.largest_s - losses->ideal * loss.smallest_s;
        if (loss.lost_s > least_s)
            *VECTOR_ADD(&losses->all) = loss;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;
    int order = COMPARE(b->lost_s, a->lost_s);
    return order ? order : COMPARE(a->node, b->node);
}

const char *scaling_add_losses(struct scaling *scaling)
{
    struct document *document = &scaling->document;
    const struct size *smallest = scaling->sizes.items;
    const struct size *largest = &smallest[scaling->sizes.count - 1];
    struct losses losses = {&scaling->tree, smallest, largest,
                            .ideal = scaling->is_weak ? 1 : size_of(smallest) / size_of(largest)};
    find_work(&losses, least_share * largest->wall_s);
    find_waits(&losses, least_share * largest->wall_s);
    AUTO_FREE struct loss *first = losses.all.items;
    VECTOR_SORT(&losses.all, largest_first);
    const struct named_node *nodes = scaling->tree.nodes.items;
    struct section *section = document_add_section(document, &losses_form);
    VECTOR_EACH (loss, &losses.all)
        SECTION_ADD_ROW(section, TEXT(nodes[loss->node].frame.function),
                        STACK(&nodes[loss->leaf].frame),
                        SITE(named_tree_describe(&scaling->tree, loss->node, document),
                             &nodes[loss->leaf].frame),
                        NUMBER(loss->smallest_s), NUMBER(loss->largest_s), NUMBER(loss->lost_s),
                        TEXT(loss->cause));
    if (!first)
        return "no call path stops scaling";
    AUTO_FREE char *name = name_of_function(&nodes[first->node].frame);
    return document_format(document, "of the call paths, %s loses most (%s, %s)", name,
                           format_seconds(first->lost_s).text, first->cause);
}
