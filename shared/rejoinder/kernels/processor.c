// Which of the builds in hatch_build.py this processor can run.
const char *best_build(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return "avx2";
#endif
    return "plain";
}
