/* SPDX-License-Identifier: GPL-2.0-only */
/* What the profiler needs of QEMU's plugin interface, for which Debian ships no header. */
#ifndef FLASHNET_BENCH_QEMU_PLUGIN_H
#define FLASHNET_BENCH_QEMU_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE_ADD_U64	0
#define NO_REGISTERS	0
#define ANY_ACCESS	3

struct qemu_plugin_insn;
struct qemu_plugin_tb;

typedef void translated_fn(uint64_t id, struct qemu_plugin_tb *block);
typedef void executed_fn(unsigned int cpu, void *context);
typedef void accessed_fn(unsigned int cpu, uint32_t access, uint64_t address, void *context);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translated_fn *callback);
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *block, int operation,
					      void *counter, uint64_t amount);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block, executed_fn *callback,
					  int registers, void *context);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *instruction, accessed_fn *callback,
				      int registers, int accesses, void *context);
bool qemu_plugin_mem_is_store(uint32_t access);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

#endif /* FLASHNET_BENCH_QEMU_PLUGIN_H */
