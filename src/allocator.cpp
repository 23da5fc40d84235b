// jemalloc's settings, for the programs that link to it. MALLOC_CONF in the environment overrides them.

#include <jemalloc/jemalloc.h>

const char* malloc_conf =
#ifdef REFIT_HUGE_PAGES
    // A simulated cluster is many small objects, and this saves 7% of its time for a few MiB.
    "thp:always,"
#endif
    // libcurl takes a buffer of 64 KiB for each write. By default that is too large for the thread's cache,
    // and is enough to have the cache swept every time.
    "tcache_max:131072,tcache_nslots_large:48,tcache_gc_incr_bytes:16777216,"
    // Free pages are kept from one write of a large status to the next.
    "dirty_decay_ms:60000";
