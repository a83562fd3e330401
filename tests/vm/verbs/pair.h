/* SPDX-License-Identifier: GPL-2.0-only */
/* Two connected queue pairs in one thread, and shorthands that fail the test on any error. */
#ifndef TESTS_VERBS_PAIR_H
#define TESTS_VERBS_PAIR_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <rdma/rdma_cma.h>

#define BLOCK		4096UL
#define MEMORY_SIZE	(256 * BLOCK)
#define QUEUE_SIZE	64
#define PATIENCE_MS	30000
#define ALL_RIGHTS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

struct end {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	uint8_t *memory;	/* MEMORY_SIZE zeros at first */
	struct ibv_mr *mr;	/* all of it, with all rights */
};

struct pair {
	/* Set these before connecting. */
	bool shared_receives;
	int cq_size;

	struct rdma_cm_id *listener;
	struct end client;
	struct end server;
};

/* From the command line. */
extern const char *test_address;
extern const char *test_directory;

int run_connection_tests(void);
int run_transfer_tests(void);
int run_error_tests(void);
int run_ring_tests(void);
int run_file_tests(void);

void pair_listen(struct pair *pair);
void pair_request(struct pair *pair, struct rdma_conn_param *terms);
struct rdma_cm_event *pair_take_request(struct pair *pair);
void pair_connect(struct pair *pair);
void pair_close(struct pair *pair);

/* cmocka fixtures, whose state is a pair. */
int pair_setup(void **state);
int pair_setup_connected(void **state);
int pair_teardown(void **state);

#define pair_test(test)		cmocka_unit_test_setup_teardown(test, pair_setup, pair_teardown)
#define connected_test(test) \
	cmocka_unit_test_setup_teardown(test, pair_setup_connected, pair_teardown)

struct rdma_cm_event *await_event(struct end *end, enum rdma_cm_event_type type);
void expect_event(struct end *end, enum rdma_cm_event_type type);
void expect_async_event(struct end *end, enum ibv_event_type type);
struct ibv_wc expect_completion(struct end *end, enum ibv_wc_status status);
bool is_readable(int fd, int timeout_ms);

struct ibv_sge sge_at(const struct ibv_mr *mr, size_t offset, uint32_t length);
void post(struct end *end, struct ibv_send_wr request);
void post_receive(struct end *end, uint64_t id, struct ibv_sge sge);
void post_rdma(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local,
	       struct ibv_sge remote);

/* These return once the bytes are in place. */
void transfer(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local,
	      struct ibv_sge remote);
void send_across(struct end *from, struct ibv_sge source, struct end *to, struct ibv_sge sink);

/* No byte of the pattern is zero. */
void fill(uint8_t *bytes, size_t size, uint32_t seed);
bool is_zero(const uint8_t *bytes, size_t size);

#endif /* TESTS_VERBS_PAIR_H */
