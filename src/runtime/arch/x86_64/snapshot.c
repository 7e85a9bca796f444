#include "record/snapshot.h"

#include "runtime/arch/arch.h"

#include <cpuid.h>
#include <string.h>

enum { RESUME_FLAG = 1 << 16 }; // The CPU sets it in the flags that it saves at a fault.
enum { MET_SUBNORMAL = 1 << 1, UNDERFLOWED = 1 << 4, SUBNORMALS_ARE_ZERO = 1 << 6 }; // In MXCSR.
enum { KERNEL_SAVES_AVX = 0x06, KERNEL_SAVES_AVX512 = 0xe6 };                        // In XCR0.
enum { CACHE_NONE, CACHE_OF_CODE = 2, MOST_CACHES = 8 };

static bool is_subnormal_float(uint32_t bits)
{
    return bits << 1 && !(bits << 1 >> 24);
}

static bool is_subnormal_double(const uint32_t halves[2])
{
    return (halves[0] | halves[1] << 1) && !(halves[1] << 1 >> 21);
}

static void find_subnormals(const struct _libc_fpstate *state, uint16_t *masks)
{
    if (!(state->mxcsr & (MET_SUBNORMAL | UNDERFLOWED)) || state->mxcsr & SUBNORMALS_ARE_ZERO)
        return;
    for (int n = 0; n < RAW_REGISTER_COUNT; n++) {
        const uint32_t *words = state->_xmm[n].element;
        masks[RAW_FIRST_FLOAT] |= is_subnormal_float(words[0]) << n;
        masks[RAW_FIRST_DOUBLE] |= is_subnormal_double(words) << n;
        for (int i = 0; i < 4; i++) {
            masks[RAW_ANY_FLOAT] |= is_subnormal_float(words[i]) << n;
            masks[RAW_ANY_DOUBLE] |= is_subnormal_double(words + (i & 2)) << n;
        }
    }
}

void arch_take_snapshot(const ucontext_t *context, struct raw_snapshot *snapshot)
{
    static const uint8_t places[RAW_REGISTER_COUNT] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    for (int n = 0; n < RAW_REGISTER_COUNT; n++)
        snapshot->registers[n] = context->uc_mcontext.gregs[places[n]];
    snapshot->in_fault = (context->uc_mcontext.gregs[REG_EFL] & RESUME_FLAG) != 0;
    if (context->uc_mcontext.fpregs)
        find_subnormals(context->uc_mcontext.fpregs, snapshot->subnormals);
}

struct answer {
    uint32_t a, b, c, d;
};

// Zeros if the CPU has no such leaf.
static struct answer ask(uint32_t leaf, uint32_t part)
{
    struct answer answer = {0};
    __get_cpuid_count(leaf, part, &answer.a, &answer.b, &answer.c, &answer.d);
    return answer;
}

static void add_feature(struct raw_processor *cpu, bool is_there, const char *name, uint32_t bits)
{
    if (is_there) {
        memcpy(cpu->features + strlen(cpu->features), name, strlen(name) + 1);
        cpu->vector_bits = bits;
    }
}

static void describe_vectors(struct raw_processor *cpu, uint32_t basic)
{
    uint32_t saved = 0, extended = ask(7, 0).b;
    if (basic & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    bool has_avx = basic & bit_AVX && (saved & KERNEL_SAVES_AVX) == KERNEL_SAVES_AVX;
    add_feature(cpu, true, "sse2", 128);
    add_feature(cpu, basic & bit_SSE4_2, " sse4.2", 128);
    add_feature(cpu, has_avx, " avx", 256);
    add_feature(cpu, has_avx && basic & bit_FMA, " fma", 256);
    add_feature(cpu, has_avx && extended & bit_AVX2, " avx2", 256);
    add_feature(cpu, extended & bit_AVX512F && (saved & KERNEL_SAVES_AVX512) == KERNEL_SAVES_AVX512,
                " avx512f", 512);
}

// Intel and AMD give the same layout under different leaves.
static void describe_caches(struct raw_processor *cpu, uint32_t leaf)
{
    struct answer cache;
    for (uint32_t n = 0; n < MOST_CACHES && ((cache = ask(leaf, n)).a & 31) != CACHE_NONE; n++) {
        uint32_t level = cache.a >> 5 & 7, ways = (cache.b >> 22) + 1;
        uint32_t line_bytes = ((cache.b & 0xfff) + 1) * ((cache.b >> 12 & 0x3ff) + 1);
        if ((cache.a & 31) != CACHE_OF_CODE && level >= 1 && level <= 3) {
            cpu->cache_bytes[level - 1] = ways * line_bytes * (cache.c + 1);
            cpu->last_cache_cpus = (cache.a >> 14 & 0xfff) + 1;
        }
    }
}

void arch_describe_cpu(struct raw_processor *cpu)
{
    struct answer maker = ask(0, 0), basic = ask(1, 0);
    memcpy(cpu->vendor, (uint32_t[]){maker.b, maker.d, maker.c}, 3 * sizeof(uint32_t));
    cpu->family = (basic.a >> 8 & 15) + (basic.a >> 20 & 0xff);
    for (uint32_t n = 0; n < 3; n++) {
        struct answer letters = ask(0x80000002 + n, 0);
        memcpy(cpu->model + n * sizeof letters, &letters, sizeof letters);
    }
    describe_vectors(cpu, basic.c);
    describe_caches(cpu, 4);
    if (!cpu->cache_bytes[0])
        describe_caches(cpu, 0x8000001d);
}
