#include "core/isa.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

static onset_isa chosen = ONSET_ISA_PORTABLE;

static void choose(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) chosen = ONSET_ISA_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        chosen = ONSET_ISA_AVX512;
#endif
    const char *wanted = getenv("ONSET_ISA");
    for (onset_isa isa = ONSET_ISA_PORTABLE; wanted && isa < chosen; isa++)
        if (strcasecmp(wanted, onset_isa_name(isa)) == 0) chosen = isa;
}

onset_isa onset_isa_chosen(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}

const char *onset_isa_name(onset_isa isa) {
    return isa == ONSET_ISA_AVX512 ? "avx512" : isa == ONSET_ISA_AVX2 ? "avx2" : "portable";
}
