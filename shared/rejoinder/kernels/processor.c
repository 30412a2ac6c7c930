// Which of the builds in hatch_build.py this processor can run.
#ifdef __x86_64__
#include <cpuid.h>

// Not __builtin_cpu_supports, which says no to AVX2 in a library that Zig has built.
const char *best_build(void) {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return "plain";
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & 6) != 6) return "plain";  // the system does not keep the wide registers
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2)) return "plain";
    unsigned wanted = bit_AVX512F | bit_AVX512BW | bit_AVX512VL;
    int has_vnni = (b & wanted) == wanted && c & bit_AVX512VNNI;
    return has_vnni && (saved & 0xe0) == 0xe0 ? "avx512" : "avx2";
}
#else
const char *best_build(void) { return "plain"; }
#endif
