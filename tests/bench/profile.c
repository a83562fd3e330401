// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QEMU plugin that counts the instructions run in each translated block. Its first argument is
 * table=PATH: a table there, which scripts/bench reads while the guest runs.
 *
 * With owners=PATH it also follows the calls of an x86-64 kernel on one CPU. In that file,
 * scripts/bench gives some functions an "owner". A block then counts for the innermost owner on its
 * call stack, so that memcpy() counts for whoever has called it.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu_plugin.h"

#define TABLE_BITS	20
#define TABLE_SIZE	(1U << TABLE_BITS)
/* scripts/lib/bench/profile.py has these four too. */
#define OWNERS		3
#define ADOPTS		0xff	/* a claim: the function keeps the owner of what it has called */
#define TEXT_START	0xffffffff80000000
#define TEXT_GRAIN	16
#define STACK_WORDS	(1U << 26)

int qemu_plugin_version = 1;

static struct row {
	uint64_t address;
	uint64_t instructions[OWNERS];
} *table;

enum ending { ENDS_OTHERWISE, ENDS_IN_CALL, ENDS_IN_RETURN };

struct block {
	struct row *row;
	const uint8_t *claim;
	unsigned int instructions;
	enum ending ending;
};

/* For each grain of the kernel's text: one more than its owner, or 0 if it has none. */
static const uint8_t *claims;
/*
 * Likewise for each return address, by its place, so that a switch of stacks needs no attention.
 * The entry of an interrupt moves its return address, and must then find 0 here.
 */
static uint8_t callers[STACK_WORDS];
static uint8_t owner;
static bool adopts;
static enum ending expected;

static void executed(unsigned int cpu, void *context)
{
	const struct block *block = context;

	adopts = *block->claim == ADOPTS;
	if (*block->claim && !adopts)
		owner = *block->claim - 1;
	block->row->instructions[owner] += block->instructions;
	expected = block->ending;
}

static void accessed(unsigned int cpu, uint32_t access, uint64_t address, void *context)
{
	uint8_t *caller = &callers[address / sizeof(uint64_t) % STACK_WORDS];

	if (expected == ENDS_IN_RETURN) {
		if (*caller)
			owner = *caller - 1;
		*caller = 0;
		expected = ENDS_OTHERWISE;
	} else if (expected == ENDS_IN_CALL && qemu_plugin_mem_is_store(access)) {
		*caller = adopts ? 0 : owner + 1;
		expected = ENDS_OTHERWISE;
	}
}

static enum ending decode(const uint8_t *code)
{
	/* The prefixes CS and REX. */
	while (*code == 0x2e || (*code & 0xf0) == 0x40)
		code++;
	if (*code == 0xe8 || (*code == 0xff && (code[1] & 0x38) == 0x10))
		return ENDS_IN_CALL;
	return *code == 0xc3 ? ENDS_IN_RETURN : ENDS_OTHERWISE;
}

static void follow(struct qemu_plugin_tb *translation, struct row *row)
{
	size_t count = qemu_plugin_tb_n_insns(translation);
	struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(translation, count - 1);
	struct block *block = malloc(sizeof(*block));

	if (!block)
		abort();
	*block = (struct block){
		.row = row,
		.claim = &claims[(row->address - TEXT_START) / TEXT_GRAIN],
		.instructions = count,
		.ending = decode(qemu_plugin_insn_data(last)),
	};
	qemu_plugin_register_vcpu_tb_exec_cb(translation, executed, NO_REGISTERS, block);
	if (block->ending != ENDS_OTHERWISE)
		qemu_plugin_register_vcpu_mem_cb(last, accessed, NO_REGISTERS, ANY_ACCESS, NULL);
}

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
	if (claims && address >= TEXT_START)
		follow(block, &table[slot]);
	else
		qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64,
							 table[slot].instructions,
							 qemu_plugin_tb_n_insns(block));
}

/* Makes the file of the argument NAME=PATH. May give NULL. */
static void *share(const char *argument, size_t size)
{
	int fd = open(strchr(argument, '=') + 1, O_RDWR | O_CREAT | O_TRUNC, 0600);
	void *memory = MAP_FAILED;

	if (fd < 0)
		return NULL;
	if (!ftruncate(fd, size))
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return memory == MAP_FAILED ? NULL : memory;
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	table = argc > 0 ? share(argv[0], TABLE_SIZE * sizeof(*table)) : NULL;
	claims = argc > 1 ? share(argv[1], -TEXT_START / TEXT_GRAIN) : NULL;
	if (!table || argc != 1 + !!claims)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
