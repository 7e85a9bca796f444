/* Valid as C89 and as C++. With PLUGIN it has no main. */
#include <assay.h>

int use_regions(void);

int use_regions(void)
{
    assay_region_begin("plain");
    assay_stop();
    assay_start();
    assay_region_end("plain");
    return 0;
}

#ifndef PLUGIN
int main(void)
{
    return use_regions();
}
#endif
