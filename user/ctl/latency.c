// SPDX-License-Identifier: GPL-2.0-only
/* The latency histogram of an export's reads or writes. */
#include <inttypes.h>

#include "ctl.h"

#define BAR		"########################################"
#define LAST_BUCKET	(FLASHNET_LATENCY_BUCKETS - 1)

/* The last bucket has no bound; this is where it would be. */
uint64_t latency_bound_ns(unsigned int bucket)
{
	return UINT64_C(1024) << bucket;
}

uint64_t latency_count(struct json_object *traffic, unsigned int bucket)
{
	return json_object_get_uint64(item_at(get_value(traffic, "histogram"), bucket));
}

static uint64_t percentile_ns(struct json_object *traffic, uint64_t total, double fraction)
{
	unsigned int bucket = 0;

	for (uint64_t seen = latency_count(traffic, 0);
	     (double)seen < fraction * (double)total && bucket < LAST_BUCKET;)
		seen += latency_count(traffic, ++bucket);
	return latency_bound_ns(bucket);
}

/* Adds the mean, and the bounds of the buckets in which two percentiles lie. */
void latency_summarize(struct json_object *traffic)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i <= LAST_BUCKET; i++)
		total += latency_count(traffic, i);
	if (!total)
		return;
	set_number(traffic, "mean_ns", get_number(traffic, "latency_ns") / total);
	set_number(traffic, "p50_ns", percentile_ns(traffic, total, 0.5));
	set_number(traffic, "p99_ns", percentile_ns(traffic, total, 0.99));
}

void latency_print(const char *title, struct json_object *traffic)
{
	unsigned int first = LAST_BUCKET, last = 0;
	char bound[TEXT_SIZE];
	uint64_t most = 0;

	for (unsigned int i = 0; i <= LAST_BUCKET; i++) {
		if (latency_count(traffic, i)) {
			first = MIN(first, i);
			last = i;
			most = MAX(most, latency_count(traffic, i));
		}
	}
	if (!most)
		return;
	printf("\n%s\n", title);
	for (unsigned int i = first; i <= last; i++) {
		uint64_t count = latency_count(traffic, i);

		format_nanoseconds(bound, (double)latency_bound_ns(MIN(i, LAST_BUCKET - 1)));
		printf("  %c %7s %12" PRIu64 " %.*s\n", i == LAST_BUCKET ? '>' : '<', bound, count,
		       (int)howmany(count * strlen(BAR), most), BAR);
	}
}
