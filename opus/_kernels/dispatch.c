/* Finds the kernels that this machine can run. */
#include "kernels.h"

#ifdef OPUS_X86
enum { EAX, EBX, ECX, EDX };

#ifdef _MSC_VER
static void cpuid(unsigned leaf, unsigned *registers) { __cpuidex((int *)registers, (int)leaf, 0); }
OPUS_TARGET("xsave") static uint64_t saved_state(void) { return _xgetbv(0); }
#else
#include <cpuid.h>
static void cpuid(unsigned leaf, unsigned *r) { __cpuid_count(leaf, 0, r[EAX], r[EBX], r[ECX], r[EDX]); }
static uint64_t saved_state(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
}
#endif

static int has(uint64_t flags, uint64_t wanted) { return (flags & wanted) == wanted; }

/* Each level needs all before it. Vector registers also need the operating system to save them. */
static int n_levels(void) {
    const unsigned popcnt = 1u << 23, osxsave = 1u << 27, avx = 1u << 28;
    const unsigned bmi = 1u << 3, avx2 = 1u << 5, bmi2 = 1u << 8;
    const unsigned avx512f = 1u << 16, avx512dq = 1u << 17, avx512bw = 1u << 30, vpopcntdq = 1u << 14;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned highest[4], basic[4], extended[4];
    cpuid(0, highest);
    cpuid(1, basic);
    if (!has(basic[ECX], popcnt)) return 1;
    if (highest[EAX] < 7 || !has(basic[ECX], osxsave | avx)) return 2;
    cpuid(7, extended);
    if (!has(saved_state(), ymm_state) || !has(extended[EBX], bmi | avx2 | bmi2)) return 2;
    if (!has(saved_state(), zmm_state) || !has(extended[EBX], avx512f | avx512dq | avx512bw)) return 3;
    return has(extended[ECX], vpopcntdq) ? 4 : 3;
}

static const opus_kernels *const levels[] = {&opus_portable, &opus_popcnt, &opus_avx2, &opus_avx512};
#elif defined(OPUS_ARM)
static int n_levels(void) { return 2; }
static const opus_kernels *const levels[] = {&opus_portable, &opus_neon};
#else
static int n_levels(void) { return 1; }
static const opus_kernels *const levels[] = {&opus_portable};
#endif

const opus_kernels *opus_available_kernels(int i) { return i >= 0 && i < n_levels() ? levels[i] : NULL; }
