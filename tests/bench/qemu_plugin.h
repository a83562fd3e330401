/* SPDX-License-Identifier: GPL-2.0-only */
/* What the profiler needs of QEMU's plugin interface, for which Debian ships no header. */
#ifndef FLASHNET_BENCH_QEMU_PLUGIN_H
#define FLASHNET_BENCH_QEMU_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define INLINE_ADD_U64	0

struct qemu_plugin_tb;

typedef void translated_fn(uint64_t id, struct qemu_plugin_tb *block);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translated_fn *callback);
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *block, int operation,
					      void *counter, uint64_t amount);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

#endif /* FLASHNET_BENCH_QEMU_PLUGIN_H */
