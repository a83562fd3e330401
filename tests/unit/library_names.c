// SPDX-License-Identifier: GPL-2.0-only
/* How the library takes the name of a node and what it says of one, with a mock name server. */
#include <netinet/in.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include "session/session.h"

#undef fail
#include <cmocka.h>

#define SECRET	"00112233445566778899aabbccddeeff"

typeof(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

/* Each lookup of a name waits for @may_answer, and gives @answer. NULL makes it fail. */
static sem_t may_answer;
static const char *answer;

int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	if (hints->ai_flags & AI_NUMERICHOST)
		return __real_getaddrinfo(host, port, hints, list);
	sem_wait(&may_answer);
	return answer ? __real_getaddrinfo(answer, port, hints, list) : EAI_AGAIN;
}

static void answer_with(const char *address)
{
	answer = address;
	sem_post(&may_answer);
}

static unsigned int last_byte(const struct resolver *resolver)
{
	return ntohl(((struct sockaddr_in *)resolver->addresses->ai_addr)->sin_addr.s_addr) & 0xff;
}

static void await_lookup(struct resolver *resolver)
{
	while (!resolver_collect(resolver))
		usleep(1000);
}

static void old_addresses_serve_until_a_lookup_succeeds(void **state)
{
	struct resolver resolver = {};

	assert_int_equal(address_parse("store:7000", FLASHNET_PORT, &resolver.name), 0);
	answer_with("127.0.0.1");
	assert_int_equal(resolver_look_up(&resolver, NULL), 0);

	resolver_refresh(&resolver, 0);
	assert_false(resolver_collect(&resolver));
	answer_with(NULL);
	await_lookup(&resolver);
	assert_int_equal(last_byte(&resolver), 1);

	resolver_refresh(&resolver, 0);
	answer_with("127.0.0.2");
	await_lookup(&resolver);
	assert_int_equal(last_byte(&resolver), 2);

	/* This would hang if it waited for the lookup. */
	resolver_refresh(&resolver, 0);
	resolver_destroy(&resolver);
	answer_with("127.0.0.3");
}

static void an_address_needs_no_thread(void **state)
{
	struct resolver resolver = {};

	assert_int_equal(address_parse("[::1]:7000", FLASHNET_PORT, &resolver.name), 0);
	assert_int_equal(resolver_look_up(&resolver, NULL), 0);
	resolver_refresh(&resolver, 0);
	assert_null(resolver.lookup);
	resolver_destroy(&resolver);
}

static void expect_refusal(const char *address, struct flashnet_options options, const char *cause)
{
	struct flashnet_session *session;

	options.size = sizeof(options);
	options.flags |= FLASHNET_RETRY_CONNECT;
	assert_true(flashnet_connect(address, &options, &session) < 0);
	assert_non_null(strstr(flashnet_last_error(), cause));
	assert_null(strstr(flashnet_last_error(), SECRET));
}

static void a_mistake_is_named_without_its_secret(void **state)
{
	const struct flashnet_options none = {};

	expect_refusal("127.0.0.1", (struct flashnet_options){ .key_file = SECRET }, "key file");
	expect_refusal("127.0.0.1", (struct flashnet_options){ .transport = SECRET }, "transport");
	expect_refusal("127.0.0.1", (struct flashnet_options){ .flags = 4 }, "does not know");
	expect_refusal("127.0.0.1:" SECRET, none, "bad port");
	expect_refusal("[::1]" SECRET, none, "bad address");
	expect_refusal(SECRET "@127.0.0.1", none, "bad address");
}

static void a_long_message_keeps_both_ends(void **state)
{
	static const int lengths[] = { ERROR_SIZE - 12, ERROR_SIZE - 11, SZ_1M };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		error_set("cause");
		error_set("node/%0*d:%s", lengths[i], 0, flashnet_last_error());
		assert_memory_equal(flashnet_last_error(), "node/0", 6);
		assert_string_equal(strrchr(flashnet_last_error(), '0'), "0:cause");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_addresses_serve_until_a_lookup_succeeds),
		cmocka_unit_test(an_address_needs_no_thread),
		cmocka_unit_test(a_mistake_is_named_without_its_secret),
		cmocka_unit_test(a_long_message_keeps_both_ends),
	};

	sem_init(&may_answer, 0, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
