/* This machine, as a seccomp filter sees it. */
#pragma once

#include <linux/audit.h>

/* GF_SETNS_32 is the other number of setns(), for 32-bit programs. */
#if defined(__x86_64__)
#define GF_ARCHITECTURE AUDIT_ARCH_X86_64
#define GF_SETNS_32 346
#elif defined(__aarch64__)
#define GF_ARCHITECTURE AUDIT_ARCH_AARCH64
#define GF_SETNS_32 375
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
#define GF_ARCHITECTURE AUDIT_ARCH_PPC64LE
#define GF_SETNS_32 350
#else
#error "the guard knows x86-64, 64-bit Arm and POWER; configure with -Ddocker=disabled"
#endif
