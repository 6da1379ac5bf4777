// Run-time choice of instruction set. A file named *_kernels.c is compiled once for each set, and
// exports one table of functions whose name ends in the set's.
#ifndef ONSET_CORE_ISA_H
#define ONSET_CORE_ISA_H

typedef enum { ONSET_ISA_PORTABLE, ONSET_ISA_AVX2, ONSET_ISA_AVX512 } onset_isa;

// The widest set that this processor runs, or a narrower one named by ONSET_ISA.
onset_isa onset_isa_chosen(void);
const char *onset_isa_name(onset_isa isa);

#if defined(ONSET_BUILD_avx512)
#define ONSET_FOR_THIS_ISA(name) name##_avx512
#elif defined(ONSET_BUILD_avx2)
#define ONSET_FOR_THIS_ISA(name) name##_avx2
#else
#define ONSET_FOR_THIS_ISA(name) name##_portable
#endif

#ifdef __x86_64__
#define ONSET_DECLARE_KERNELS(type, name)                                                          \
    extern const type name##_portable, name##_avx2, name##_avx512;                                 \
    static inline const type *name(void) {                                                         \
        static const type *const tables[] = {&name##_portable, &name##_avx2, &name##_avx512};      \
        return tables[onset_isa_chosen()];                                                         \
    }
#else
#define ONSET_DECLARE_KERNELS(type, name)                                                          \
    extern const type name##_portable;                                                             \
    static inline const type *name(void) { return &name##_portable; }
#endif

#endif
