// SPDX-License-Identifier: GPL-2.0-only
/*
 * The file is made of cells, each of which says where it belongs and which write put it there.
 * Versions rise from run to run. Those that are durable are kept in a ledger, for the next run.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>

#include "load.h"

#define MAX_CELLS	16384
#define WORD_STEP	0x9e3779b97f4a7c15U

static struct {
	uint64_t runs;
	uint64_t salt;			/* tells this file's cells from another's */
	uint64_t size;
	uint64_t cell_size;
	struct {
		uint64_t durable;
		uint64_t hole;		/* the version that zeros stand for */
	} cells[MAX_CELLS];
} ledger;

static uint64_t acknowledged[MAX_CELLS], issued[MAX_CELLS], last_version;
static size_t nr_cells;
static bool may_lose, has_lost;
static int ledger_fd;

static void save(void)
{
	ssize_t size = (char *)&ledger.cells[nr_cells] - (char *)&ledger;

	if (pwrite(ledger_fd, &ledger, size, 0) != size)
		err(2, "cannot write the ledger");
}

/* An existing ledger has the last word on the sizes. */
void ledger_open(const char *path, size_t *size, size_t *cell_size, bool faults)
{
	ledger.size = *size;
	ledger.cell_size = *cell_size;
	ledger_fd = open(path, O_RDWR | O_CREAT, 0644);
	if (ledger_fd < 0 || getrandom(&ledger.salt, sizeof(ledger.salt), GRND_INSECURE) < 0 ||
	    read(ledger_fd, &ledger, sizeof(ledger)) < 0)
		err(2, "%s", path);
	*size = ledger.size;
	*cell_size = ledger.cell_size;
	if (*cell_size < 512 || BLOCK % *cell_size || !*size || *size % MAX_REQUEST ||
	    *size / *cell_size > MAX_CELLS)
		errx(2, "%zu bytes do not go into cells of %zu", *size, *cell_size);

	nr_cells = *size / *cell_size;
	may_lose = faults;
	last_version = ++ledger.runs << 32;
	for (size_t cell = 0; cell < nr_cells; cell++)
		issued[cell] = last_version;
	ledger_forget();
	save();
}

void ledger_forget(void)
{
	for (size_t cell = 0; cell < nr_cells; cell++)
		acknowledged[cell] = ledger.cells[cell].durable;
	has_lost = false;
}

static void fill(uint64_t *words, size_t cell, uint64_t version)
{
	uint64_t word = (version * MAX_CELLS + cell) * WORD_STEP + ledger.salt;

	words[0] = version;
	for (size_t i = 1; i < ledger.cell_size / sizeof(*words); i++, word += WORD_STEP)
		words[i] = version ? word : 0;
}

static void check(const uint64_t *words, size_t cell)
{
	uint64_t version = words[0] ?: ledger.cells[cell].hole;
	uint64_t least = may_lose ? ledger.cells[cell].durable : acknowledged[cell];
	uint64_t expected[BLOCK / sizeof(*words)];

	fill(expected, cell, words[0]);
	if (memcmp(words, expected, ledger.cell_size) != 0)
		errx(1, "wrong data at %" PRIu64, cell * ledger.cell_size);
	if (version < least || version > issued[cell])
		errx(1, "%s %#" PRIx64 " at %" PRIu64 ", not %#" PRIx64 " to %#" PRIx64,
		     words[0] ? "version" : "a hole of version", version, cell * ledger.cell_size,
		     least, issued[cell]);
	has_lost |= version < acknowledged[cell];
}

static uint64_t *words_of(const struct request *request, size_t cell)
{
	return request->words + (cell * ledger.cell_size - request->offset) / sizeof(uint64_t);
}

#define for_each_cell(cell, request) \
	for (size_t cell = (request)->offset / ledger.cell_size; \
	     (cell) * ledger.cell_size < (request)->offset + (request)->length; (cell)++)

void ledger_issue(struct request *request)
{
	bool zeros = request->action == PUNCH || request->action == TRUNCATE;

	/* Also what lies past the end of a file that a fault has left short. */
	if (request->action == READ)
		memset(request->words, 0, request->length);
	if (request->action == READ || request->action == SYNC)
		return;

	request->version = ++last_version;
	for_each_cell(cell, request) {
		issued[cell] = request->version;
		if (zeros)
			ledger.cells[cell].hole = request->version;
		else
			fill(words_of(request, cell), cell, request->version);
	}
	if (zeros)
		save();
}

/* For requests that have succeeded. */
void ledger_complete(const struct request *request)
{
	if (request->action == SYNC && has_lost)
		errx(1, "a sync succeeded, though a write before it was lost");
	for_each_cell(cell, request) {
		if (request->action == READ)
			check(words_of(request, cell), cell);
		else if (request->action != SYNC)
			acknowledged[cell] = request->version;
		if (request->action == SYNC || request->action == DURABLE_WRITE)
			ledger.cells[cell].durable = acknowledged[cell];
	}
	if (request->action == SYNC || request->action == DURABLE_WRITE)
		save();
}
