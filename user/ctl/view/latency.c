// SPDX-License-Identifier: GPL-2.0-only
/* The latency histogram of an export's reads or writes. */
#include <inttypes.h>

#include "view.h"

#define BAR		"########################################"
#define LAST_BUCKET	(FLASHNET_LATENCY_BUCKETS - 1)

/*
 * Returns the upper bound of @bucket. The last bucket is open-ended, and gets twice the bound of
 * the one before it.
 */
uint64_t latency_bound_ns(unsigned int bucket)
{
	return UINT64_C(1024) << bucket;
}

static uint64_t percentile_ns(const struct flashnet_traffic *traffic, uint64_t total,
			      double fraction)
{
	unsigned int bucket = 0;

	for (uint64_t seen = traffic->latency[0];
	     (double)seen < fraction * (double)total && bucket < LAST_BUCKET;)
		seen += traffic->latency[++bucket];
	return latency_bound_ns(bucket);
}

/*
 * Adds the total latency, the histogram, the mean and two percentiles to @object. A percentile is
 * given as the upper bound of its bucket.
 */
void latency_describe(struct json_object *object, const struct flashnet_traffic *traffic)
{
	struct json_object *histogram = new_array();
	uint64_t total = 0;

	for (unsigned int i = 0; i <= LAST_BUCKET; i++) {
		append(histogram, json_object_new_uint64(traffic->latency[i]));
		total += traffic->latency[i];
	}
	COPY_NUMBER(object, traffic, latency_ns);
	set_value(object, "histogram", histogram);
	if (!total)
		return;
	set_number(object, "mean_ns", traffic->latency_ns / total);
	set_number(object, "p50_ns", percentile_ns(traffic, total, 0.5));
	set_number(object, "p99_ns", percentile_ns(traffic, total, 0.99));
}

void latency_print(const char *title, const struct flashnet_traffic *traffic)
{
	unsigned int first = LAST_BUCKET, last = 0;
	char bound[TEXT_SIZE];
	uint64_t most = 0;

	for (unsigned int i = 0; i <= LAST_BUCKET; i++) {
		if (traffic->latency[i]) {
			first = MIN(first, i);
			last = i;
			most = MAX(most, traffic->latency[i]);
		}
	}
	if (!most)
		return;
	printf("\n%s\n", title);
	for (unsigned int i = first; i <= last; i++) {
		uint64_t count = traffic->latency[i];

		format_nanoseconds(bound, (double)latency_bound_ns(MIN(i, LAST_BUCKET - 1)));
		printf("  %c %7s %12" PRIu64 " %.*s\n", i == LAST_BUCKET ? '>' : '<', bound, count,
		       (int)howmany(count * strlen(BAR), most), BAR);
	}
}
