// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QEMU plugin that counts the instructions run in each translated block. Its one argument is
 * table=PATH: a table there, which scripts/bench reads while the guest runs.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu_plugin.h"

#define TABLE_BITS	20
#define TABLE_SIZE	(1U << TABLE_BITS)

int qemu_plugin_version = 1;

static struct row {
	uint64_t address;
	uint64_t instructions;
} *table;

static void translated(uint64_t id, struct qemu_plugin_tb *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block), slot;

	/* All of user space shares one row, which leaves room for all of the kernel. */
	if ((int64_t)address >= 0)
		address = 1;
	slot = address * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);
	while (table[slot].address && table[slot].address != address)
		slot = (slot + 1) % TABLE_SIZE;
	table[slot].address = address;
	qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &table[slot].instructions,
						 qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	int fd = argc == 1 ? open(argv[0] + strlen("table="), O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;

	if (fd < 0 || ftruncate(fd, TABLE_SIZE * sizeof(*table)))
		return -1;
	table = mmap(NULL, TABLE_SIZE * sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (table == MAP_FAILED)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
